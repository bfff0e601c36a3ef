#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "base/arithmetic.hpp"

namespace isotach {

/// Something to be timed.
struct Contender {
  /// Runs it so many times and returns the seconds for all, or nothing if the reading is void.
  std::function<std::optional<double>(u64 runs)> time;
  /// Called before each turn, to let whatever the last contender left running die down.
  std::function<void()> settle = [] {};
  u64 most_runs = u64{1} << 20U;
};

struct Sampling {
  /// Runs are batched until they last this long, so that a clock's steps of up to 65 us vanish.
  double batch_seconds = 0.01;
  int rounds = 21;
  /// Slow contenders get fewer rounds, but never too few for an interval.
  int least_rounds = 9;
  double budget_seconds = 2;
  /// Asked after each round past the least, for a caller that has a deadline.
  std::function<bool()> is_out_of_time = [] { return false; };
};

/// Seconds per run: for each contender, one sample from each round.
///
/// In a round each takes its turn, and who goes first rotates, so that heat and changes of clock
/// speed fall on all alike. One whose readings keep being void is dropped and gets no samples.
std::vector<std::vector<double>> sample_interleaved(std::span<const Contender> contenders,
                                                    const Sampling& sampling);

}  // namespace isotach
