#include "base/error.hpp"

#include <filesystem>
#include <string>

#include <fmt/format.h>

namespace isotach {
namespace {

std::string join(std::string_view problem, std::string_view remedy) {
  // A remedy would be lost at the end of a compiler's log, so there it gets a line of its own.
  const bool is_log = problem.find('\n') != std::string_view::npos;
  return fmt::format("{}{}{}", problem, is_log ? "\n" : "; ", remedy);
}

}  // namespace

Error::Error(ErrorKind kind, std::string_view problem, std::string_view remedy)
    : std::runtime_error(join(problem, remedy)),
      kind_(kind),
      problem_size_(problem.size()),
      remedy_size_(remedy.size()) {}

std::string_view Error::remedy() const noexcept {
  std::string_view text = what();
  if (text.size() > remedy_size_) text.remove_prefix(text.size() - remedy_size_);
  return text;
}

void internal_error(std::string_view what, std::source_location where) {
  const std::string file = std::filesystem::path(where.file_name()).filename().string();
  throw Error(ErrorKind::internal, fmt::format("{} ({}:{})", what, file, where.line()),
              "this is a bug in isotach, please report it");
}

}  // namespace isotach
