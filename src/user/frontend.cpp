#include "user/frontend.hpp"

#include <fmt/format.h>

#include "base/files.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "user/hip.hpp"
#include "user/launch.hpp"

namespace isotach::user {

CompiledKernel compile(const CompileRequest& request, const Target& target) {
  const Dialect dialect = dialect_of({request.file});
  if (dialect == Dialect::wgsl) return compile_wgsl(request, target);
  if (dialect == Dialect::opencl) return compile_opencl(request, target);
  const CompileCache cache(cache_folder());
  if (dialect == Dialect::hip) return compile_hip(request, target, cache);
  return dialect == Dialect::cuda ? compile_cuda(request, target, cache)
                                  : compile_vulkan(request, target, cache);
}

Dim3 choose_threads(std::optional<Dim3> fixed, const CompileRequest& request,
                    std::string_view name) {
  if (!fixed) {
    if (request.threads) return *request.threads;
    throw Error(ErrorKind::invalid_argument,
                fmt::format("{} does not fix the size of its groups", name),
                "give it with --threads X[,Y[,Z]]");
  }
  const Dim3 asked = request.threads.value_or(*fixed);
  if (asked == *fixed) return asked;
  throw Error(ErrorKind::invalid_argument,
              fmt::format("{} fixes its groups at {}x{}x{} threads, and {}x{}x{} were asked for",
                          name, fixed->x, fixed->y, fixed->z, asked.x, asked.y, asked.z),
              "leave --threads off");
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
