#include "kernels/gemm/cuda/kernel.hpp"

#include <set>
#include <span>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "base/memo.hpp"

namespace isotach::embedded {

/// Each file of device/: its path and its text.
std::span<const std::pair<std::string_view, std::string_view>> cuda_gemm_files();

}  // namespace isotach::embedded

namespace isotach::kernels::cuda {
namespace {

std::string_view text_of(std::string_view file) {
  for (const auto& [path, text] : embedded::cuda_gemm_files()) {
    if (path.substr(path.rfind('/') + 1) == file) return text;
  }
  internal_error(fmt::format("there is no kernel file {}", file));
}

/// A file with those that it includes pasted in, unless they are among `seen`.
std::string expanded(std::string_view file, std::set<std::string_view>& seen) {
  constexpr std::string_view directive = "#include \"";
  std::string whole;
  if (!seen.insert(file).second) return whole;
  for (std::string_view rest = text_of(file); !rest.empty();) {
    std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
    rest.remove_prefix(line.size());
    if (line.starts_with(directive)) {
      line.remove_prefix(directive.size());
      whole += expanded(line.substr(0, line.find('"')), seen);
    } else if (!line.starts_with("#pragma once")) {
      whole += line;
    }
  }
  return whole;
}

}  // namespace

Kernel& Kernel::define(std::string_view constant, bool value) {
  constants += fmt::format("constexpr bool {} = {};\n", constant, value);
  return *this;
}

Kernel& Kernel::define(std::string_view constant, int value) {
  constants += fmt::format("constexpr int {} = {};\n", constant, value);
  return *this;
}

Kernel& Kernel::define(std::string_view alias, DType type) {
  constants += fmt::format("using {} = {};\n", alias, name_of(type));
  return *this;
}

Kernel& Kernel::define(const Product& product) {
  constants +=
      fmt::format("using Element = {};\n", product.is_tf32 ? "tf32" : name_of(product.a.type));
  return define("Sum", product.sum_type())
      .define("Result", product.c.type)
      .define("a_along_k", product.a_along_k())
      .define("b_along_k", product.b_along_k())
      .define("has_low_parts", product.low.has_value())
      .define("reads_c", product.reads_c);
}

std::shared_ptr<const Source> assemble(const Kernel& kernel, const Target& target) {
  static Memo<std::tuple<std::string, std::string, u32, bool>, std::shared_ptr<const Source>>
      sources(256);
  const bool starts_early = target.architecture >= 90;
  return sources.get({kernel.name, kernel.constants, kernel.threads, starts_early}, [&] {
    const std::string file = kernel.name + ".cuh";
    std::set<std::string_view> seen;
    const std::string prelude = expanded("prelude.cuh", seen);
    return std::make_shared<const Source>(Source{
        .name = kernel.name,
        .entry = kernel.name,
        .dialect = Dialect::cuda,
        .text = fmt::format("// {}, from isotach's GEMM.\n{}\nconstexpr int threads = {};\n{}\n{}",
                            kernel.name, prelude, kernel.threads, kernel.constants,
                            expanded(file, seen)),
        .threads = {kernel.threads},
        .dynamic_shared_bytes = kernel.dynamic_shared_bytes,
        .is_chip_specific = kernel.is_hopper_only,
        .starts_early = starts_early});
  });
}

}  // namespace isotach::kernels::cuda
