#pragma once

#include <algorithm>
#include <memory>
#include <string_view>
#include <tuple>

#include "runtime/plan.hpp"

namespace isotach::kernels {

/// Of a step that launches one of our kernels.
inline const std::shared_ptr<const Source>& source_of(const Step& step) {
  return std::get<std::shared_ptr<const Source>>(step.work);
}

/// The first launch of the kernel that multiplies, among those that repack, add up slices and the
/// like. That is the one named for its variant, or failing that the longest.
inline const Step& main_step(const Plan& gemm, std::string_view variant) {
  ensure(!gemm.steps.empty(), "an empty plan has no main step");
  const auto name = [](const Step& step) { return std::string_view(source_of(step)->name); };
  const auto weight = [&](const Step& step) {
    return std::tuple(name(step) == variant, name(step).starts_with(variant),
                      source_of(step)->text.size());
  };
  return *std::ranges::find(gemm.steps, name(*std::ranges::max_element(gemm.steps, {}, weight)),
                            name);
}

}  // namespace isotach::kernels
