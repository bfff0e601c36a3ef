#pragma once

#include <memory>
#include <string>
#include <vector>

#include <fmt/format.h>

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

}  // namespace isotach::test
