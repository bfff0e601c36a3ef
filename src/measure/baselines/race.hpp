#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <vector>

#include "base/arithmetic.hpp"
#include "measure/statistics.hpp"

namespace isotach::baselines {

/// The seconds that so many runs of one candidate take.
using Stopwatch = std::function<double(std::size_t candidate, u64 runs)>;

/// Which of `count` candidates is the fastest, found in about 30 ms or, if they are slow, from two
/// runs of each.
inline std::size_t fastest_of(std::size_t count, const Stopwatch& time) {
  constexpr double turn_seconds = 1e-3;
  constexpr double longest_repeated = 5e-3;
  constexpr double most_runs = 256;
  constexpr std::size_t rounds = 3;

  // A first run also loads its kernel, so it can only overstate.
  std::vector<double> seconds(count);
  for (std::size_t i = 0; i < count; ++i) seconds[i] = time(i, 1);
  for (std::size_t i = count; i-- > 0;) seconds[i] = std::min(seconds[i], time(i, 1));

  if (std::ranges::min(seconds) < longest_repeated) {
    std::vector<std::vector<double>> samples(count);
    for (std::size_t turn = 0; turn < rounds * count; ++turn) {
      // There and back again, so that a drift in the clock's speed favours nobody.
      const std::size_t i = turn / count % 2 == 0 ? turn % count : count - 1 - turn % count;
      const double runs = std::clamp(std::ceil(turn_seconds / seconds[i]), 1.0, most_runs);
      samples[i].push_back(time(i, static_cast<u64>(runs)) / runs);
    }
    std::ranges::transform(samples, seconds.begin(), median);
  }
  return narrow<std::size_t>(std::ranges::min_element(seconds) - seconds.begin());
}

}  // namespace isotach::baselines
