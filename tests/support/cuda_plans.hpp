#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "backends/cuda/nvrtc.hpp"
#include "explain/occupancy.hpp"
#include "runtime/plan.hpp"

// For tests that plan the hand-written CUDA kernels with no GPU.
namespace isotach::test {

inline Target chip(int architecture) {
  Target target = explain::gemm_target_of_architecture(fmt::format("sm_{}", architecture));
  target.peak_bytes_per_second = architecture >= 90 ? 3.35e12 : 2e12;
  return target;
}

inline const Source& source_of(const Step& step) {
  return *std::get<std::shared_ptr<const Source>>(step.work);
}

inline std::vector<std::string> kernels_of(const Plan& plan) {
  std::vector<std::string> names;
  for (const Step& step : plan.steps) names.push_back(source_of(step).name);
  return names;
}

/// Why NVRTC cannot be loaded, if it cannot.
inline std::optional<std::string> lack_of_nvrtc() {
  try {
    const cuda::Nvrtc nvrtc(90);
    return std::nullopt;
  } catch (const Error& missing) {
    return missing.what();
  }
}

/// Its log has the assembler's count of registers and spills.
inline cuda::Compilation compile_verbosely(int architecture, const Source& source) {
  return cuda::Nvrtc(architecture)
      .compile_unit({.name = source.name + ".cu",
                     .text = source.text,
                     .flags = {"--ptxas-options=-v"},
                     .is_chip_specific = source.is_chip_specific});
}

}  // namespace isotach::test
