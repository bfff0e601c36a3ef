#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/pinned.hpp"
#include "runtime/plan.hpp"
#include "runtime/target.hpp"

namespace isotach {

/// A value for each tuning parameter.
using Config = std::map<std::string, int>;

/// The values that each tuning parameter can take.
using Space = std::map<std::string, std::vector<int>>;

/// One way to solve a kind of problem: a generated kernel, a CPU kernel or a vendor's library.
template <class Problem>
class Variant : Pinned {
 public:
  virtual std::string_view name() const = 0;
  virtual Space space() const { return {}; }

  /// Whether it is the one to run unasked, if those before it in a device's list are not.
  virtual bool suits(const Target& /*target*/, const Problem& /*problem*/) const { return true; }

  /// A good point of the space, found without measuring.
  virtual Config default_config(const Target& /*target*/, const Problem& /*problem*/) const {
    return {};
  }

  /// Why a point of the space cannot run, if it cannot.
  virtual std::optional<std::string> check(const Target& /*target*/, const Problem& /*problem*/,
                                           const Config& /*config*/) const {
    return std::nullopt;
  }

  /// Whether a tuner should spend time on a point that can run: not if it gives the same code as
  /// another, or cannot be fast.
  virtual bool is_worth_trying(const Target& /*target*/, const Problem& /*problem*/,
                               const Config& /*config*/) const {
    return true;
  }

  virtual Plan build(const Target& target, const Problem& problem, const Config& config) const = 0;
};

/// What the user asked for in place of the defaults. Empty means no preference.
struct Preference {
  std::string variant{};
  Config config{};

  bool empty() const { return variant.empty() && config.empty(); }
};

template <class Problem>
struct Choice {
  const Variant<Problem>* variant = nullptr;
  Config config{};

  Plan build(const Target& target, const Problem& problem) const {
    return variant->build(target, problem, config);
  }
};

/// Reads "block_m=64,block_n=128".
Config parse_config(std::string_view text);
std::string format_config(const Config& config);

/// `config` with `changes`, each of which must be in `space`.
Config overridden(Config config, const Config& changes, const Space& space,
                  std::string_view variant);

/// Where `wanted` is among `names`.
std::size_t find_variant(std::span<const std::string_view> names, std::string_view wanted,
                         const Target& target);

[[noreturn]] void refuse_type(std::string_view reason);
[[noreturn]] void refuse_config(std::string_view variant, const Config& config,
                                std::string_view reason);

/// The first variant that suits the problem and has the parameters that `changes` names. If none
/// does, the first that has them or else the first of all, which can then say what is wrong.
template <class Problem>
const Variant<Problem>& default_variant(const std::vector<const Variant<Problem>*>& variants,
                                        const Target& target, const Problem& problem,
                                        const Config& changes = {}) {
  const auto takes_changes = [&](const Variant<Problem>* variant) {
    const Space space = variant->space();
    return std::ranges::all_of(changes, [&](const auto& to) { return space.contains(to.first); });
  };
  auto found = std::ranges::find_if(variants, [&](const Variant<Problem>* variant) {
    return takes_changes(variant) && variant->suits(target, problem);
  });
  if (found == variants.end()) found = std::ranges::find_if(variants, takes_changes);
  return found != variants.end() ? **found : *variants.front();
}

/// The variant and configuration to run, already checked. Throws if they cannot run.
template <class Problem>
Choice<Problem> choose(const std::vector<const Variant<Problem>*>& variants, const Target& target,
                       const Problem& problem, const Preference& preference) {
  if (const auto reason = check_arithmetic(target, problem)) refuse_type(*reason);
  std::vector<std::string_view> names(variants.size());
  for (std::size_t i = 0; i < variants.size(); ++i) names[i] = variants[i]->name();
  const Variant<Problem>& variant =
      preference.variant.empty() ? default_variant(variants, target, problem, preference.config)
                                 : *variants[find_variant(names, preference.variant, target)];
  Config config = overridden(variant.default_config(target, problem), preference.config,
                             variant.space(), variant.name());
  if (const auto reason = variant.check(target, problem, config)) {
    refuse_config(variant.name(), config, *reason);
  }
  return {&variant, std::move(config)};
}

}  // namespace isotach
