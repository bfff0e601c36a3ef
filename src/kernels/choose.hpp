#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "kernels/gemm/variants.hpp"
#include "kernels/stream/variants.hpp"
#include "kernels/tunings.hpp"
#include "runtime/context.hpp"

namespace isotach::kernels {

/// A name for whichever variant an ordinary call runs: the top of the ladder.
inline constexpr std::string_view tuned_variant = "tuned";

inline Preference without_alias(Preference preference) {
  if (preference.variant == tuned_variant) preference.variant.clear();
  return preference;
}

/// The choice that the variant's own heuristic makes, whatever has been tuned.
template <class Problem>
Choice<Problem> choose_untuned(const Target& target, const Problem& problem,
                               const Preference& preference) {
  return choose(variants_for(target, problem), target, problem, without_alias(preference));
}

/// Which of our kernels solves `problem`, and with what configuration: a stored tuning, else a
/// shipped one, else the heuristic, with the user's values on top. It never measures.
template <class Problem>
Choice<Problem> choose_kernel(const Target& target, const Problem& problem,
                              const Preference& preference) {
  const std::optional<Choice<Problem>> tuned =
      find_tuning(target, problem, shipped_tunings(), without_alias(preference));
  if (!tuned) return choose_untuned(target, problem, preference);
  Preference merged{std::string(tuned->variant->name()), preference.config};
  merged.config.insert(tuned->config.begin(), tuned->config.end());  // keeps the user's values
  return choose_untuned(target, problem, merged);
}

/// That choice, loaded. With no preference it is kept under `key`, and found again without
/// allocating.
template <class Problem>
std::shared_ptr<const Executable> load_kernel(Context& context, const PlanKey& key,
                                              const Problem& problem,
                                              const Preference& preference) {
  const auto make_plan = [&] {
    return choose_kernel(context.target(), problem, preference).build(context.target(), problem);
  };
  return preference.empty() ? context.load(key, make_plan) : context.load(make_plan());
}

}  // namespace isotach::kernels
