#include "kernels/shipped_tunings.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <map>
#include <optional>

#include <nlohmann/json.hpp>

#include "base/text.hpp"

namespace isotach::embedded {

std::string_view shipped_tunings_json();  // made by cmake/Embed.cmake

}  // namespace isotach::embedded

namespace isotach::kernels {
namespace {

/// These are one chip with different memories and clocks.
bool is_hopper(std::string name) {
  constexpr std::array<std::string_view, 4> models{"H100", "H200", "GH200", "H800"};
  std::ranges::replace(name, '-', ' ');
  const std::vector<std::string_view> words = split(name, ' ');
  return std::ranges::find_first_of(words, models) != words.end();
}

/// How many doublings lie between two classes, unless there is more than one along some extent.
std::optional<int> steps_between(const TunedProblem& first, const TunedProblem& second) {
  if (first.kind() != second.kind() || first.shape.size() != second.shape.size())
    return std::nullopt;
  // From here on a device is full and its caches overflow, and more of the same changes nothing.
  const u64 plateau = first.workload.starts_with("gemm") ? 8192 : 64 * mib;
  const auto level = [&](u64 extent) { return std::countr_zero(std::min(extent, plateau)); };
  const std::vector<u64> from = first.shape_class();
  const std::vector<u64> to = second.shape_class();
  int steps = 0;
  for (std::size_t i = 0; i < from.size(); ++i) {
    const int along = std::abs(level(from[i]) - level(to[i]));
    if (along > 1) return std::nullopt;
    steps += along;
  }
  return steps;
}

}  // namespace

std::span<const Tuning> shipped_tunings() {
  constexpr std::string_view origin = "shipped_tunings.json";
  static const std::vector<Tuning> all =
      parse_tunings(parse_json(embedded::shipped_tunings_json(), origin), origin);
  return all;
}

bool is_near(const TunedDevice& tuned, const Target& target) {
  if (target.software || tuned.backend != backend_of(target.name)) return false;
  return tuned.name == target.device_name ||
         (target.vendor == Vendor::nvidia && is_hopper(tuned.name) &&
          is_hopper(target.device_name));
}

std::vector<const Tuning*> nearest_tunings(std::span<const Tuning> shipped, const Target& target,
                                           const TunedProblem& problem) {
  std::multimap<std::pair<bool, int>, const Tuning*> by_distance;
  for (const Tuning& tuning : shipped) {
    if (!is_near(tuning.device, target)) continue;
    if (const std::optional<int> steps = steps_between(tuning.problem, problem))
      by_distance.emplace(std::pair(tuning.device.name != target.device_name, *steps), &tuning);
  }
  std::vector<const Tuning*> nearest;
  for (const auto& [distance, tuning] : by_distance) nearest.push_back(tuning);
  return nearest;
}

}  // namespace isotach::kernels
