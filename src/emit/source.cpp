#include "emit/source.hpp"

#include <fmt/format.h>

#include "base/arithmetic.hpp"
#include "emit/dialects.hpp"

namespace isotach {
namespace {

bool offers(MatrixUnits offered, const MatrixUnits& needed) {
  offered.has_bf16 &= needed.has_bf16;
  return !needed.exist() || offered == needed;
}

std::string describe_units(const MatrixUnits& units) {
  return fmt::format("{}x{}x{} {} in subgroups of {}", units.m, units.n, units.k,
                     units.has_bf16 ? "bf16" : "f16", units.subgroup_size);
}

}  // namespace

std::vector<Access> Source::buffer_accesses() const {
  std::vector<Access> accesses;
  for (const Parameter& parameter : parameters) {
    if (parameter.is_buffer) accesses.push_back(parameter.access);
  }
  return accesses;
}

std::uint32_t Source::scalar_bytes() const {
  std::uint32_t bytes = 0;
  for (const Parameter& parameter : parameters) {
    if (parameter.is_buffer) continue;
    const std::uint32_t size = parameter.bytes();
    bytes = round_up(bytes, size) + size;
  }
  return bytes;
}

Features portable_features(Dialect dialect) {
  const bool is_native = dialect != Dialect::wgsl;
  return {.f64 = is_native, .subgroups = is_native};
}

std::string_view name_of(Dialect dialect) {
  switch (dialect) {
    case Dialect::cuda: return "cuda";
    case Dialect::glsl: return "glsl";
    case Dialect::wgsl: return "wgsl";
    case Dialect::opencl: return "opencl";
    case Dialect::hip: return "hip";
    case Dialect::sycl: return "sycl";
  }
  internal_error("unknown dialect");
}

Source print(const ir::Kernel& kernel, Dialect dialect, Features features) {
  const emit::Usage usage = emit::usage_of(kernel);
  const auto refuse = [&](std::string_view feature, std::string_view remedy) {
    throw Error(ErrorKind::unsupported,
                fmt::format("kernel {} needs {}, which this {} target lacks", kernel.name, feature,
                            name_of(dialect)),
                remedy);
  };
  if (usage.features.f64 && !features.f64) refuse("f64", "use f32, or a device that has f64");
  if (const MatrixUnits& needed = usage.features.matrices; !offers(features.matrices, needed)) {
    refuse("fragments of " + describe_units(needed),
           features.matrices.exist()
               ? "use the device's own, which are of " + describe_units(features.matrices)
               : "use a vulkan or dawn device that has matrix units");
  }
  if (usage.features.subgroups && !features.subgroups) {
    refuse("subgroup operations", "go through a shared array, or use a device that has them");
  }
  switch (dialect) {
    case Dialect::cuda: return emit::print_cuda(kernel, usage);
    case Dialect::glsl: return emit::print_glsl(kernel, usage);
    case Dialect::wgsl: return emit::print_wgsl(kernel, usage, features.wgsl);
    case Dialect::opencl: return emit::print_opencl(kernel, usage);
    case Dialect::hip: return emit::print_hip(kernel, usage);
    case Dialect::sycl: return emit::print_sycl(kernel, usage, features.sycl);
  }
  internal_error("unknown dialect");
}

}  // namespace isotach
