#include "user/frontend.hpp"

#include <fmt/format.h>

#include "base/files.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "user/launch.hpp"

namespace isotach::user {

CompiledKernel compile(const CompileRequest& request, const Target& target) {
  const Dialect dialect = dialect_of({request.file});
  if (dialect == Dialect::wgsl) return compile_wgsl(request, target);
  const CompileCache cache(cache_folder());
  return dialect == Dialect::cuda ? compile_cuda(request, target, cache)
                                  : compile_vulkan(request, target, cache);
}

std::string read_source(const std::filesystem::path& file) {
  std::string text = read_file(file, 16 * mib);
  if (constexpr std::string_view mark = "\xEF\xBB\xBF"; text.starts_with(mark))
    text.erase(0, mark.size());
  if (!trim(text).empty()) return text;
  throw Error(ErrorKind::file, fmt::format("'{}' is empty", file.string()),
              "give a file that holds a kernel");
}

}  // namespace isotach::user
