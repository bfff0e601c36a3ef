#include "user/frontend.hpp"

#include <fmt/format.h>

#include "base/files.hpp"
#include "base/text.hpp"

namespace isotach::user {

std::string read_source(const std::filesystem::path& file) {
  std::string text = read_file(file, 16 * mib);
  if (constexpr std::string_view mark = "\xEF\xBB\xBF"; text.starts_with(mark))
    text.erase(0, mark.size());
  if (!trim(text).empty()) return text;
  throw Error(ErrorKind::file, fmt::format("'{}' is empty", file.string()),
              "give a file that holds a kernel");
}

}  // namespace isotach::user
