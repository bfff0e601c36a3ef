#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "measure/statistics.hpp"

namespace isotach {

enum class SpeedVerdict : std::uint8_t { faster, slower, same, unclear };

/// What a ratio of speeds shows. Two builds of one kernel can differ by a percent or two however
/// often they are timed, so a difference must be both certain and larger than that.
constexpr SpeedVerdict verdict_of(const Ratio& ratio) {
  constexpr double least_difference = 1.02;
  constexpr double widest_sameness = 1.05;
  if (ratio.low > 1 && ratio.value > least_difference) return SpeedVerdict::faster;
  if (ratio.high < 1 && ratio.value < 1 / least_difference) return SpeedVerdict::slower;
  const bool is_narrow = ratio.low >= 1 / widest_sameness && ratio.high <= widest_sameness;
  return is_narrow ? SpeedVerdict::same : SpeedVerdict::unclear;
}

constexpr std::string_view name_of(SpeedVerdict verdict) {
  constexpr std::array<std::string_view, 4> names{"faster", "slower", "same", "unclear"};
  return names.at(static_cast<std::size_t>(verdict));
}

}  // namespace isotach
