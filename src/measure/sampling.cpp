#include "measure/sampling.hpp"

#include <algorithm>
#include <cmath>

namespace isotach {
namespace {

constexpr int attempts = 5;

// After another contender's turn the caches hold its data, and the GPU may be in its context. An
// untimed run puts that right. A run longer than this has no need of one.
constexpr double longest_with_lead_in = 0.05;

struct Batch {
  u64 runs = 0;  ///< 0 once the contender has been dropped.
  double seconds = 0;
};

std::optional<double> read_clock(const Contender& contender, u64 runs) {
  for (int attempt = 0; attempt < attempts; ++attempt) {
    if (const std::optional<double> seconds = contender.time(runs)) return seconds;
  }
  return std::nullopt;
}

Batch calibrate(const Contender& contender, double batch_seconds) {
  contender.settle();
  contender.time(1);  // the first run of a kernel may compile it, or page its memory in
  for (u64 runs = 1;;) {
    const std::optional<double> seconds = read_clock(contender, runs);
    if (!seconds) return {};
    if (*seconds >= batch_seconds || runs == contender.most_runs) return {runs, *seconds};
    // A coarse clock can read 0, or far too little, so the batch grows by steps.
    const double growth =
        *seconds == 0 ? 16 : std::clamp(1.2 * batch_seconds / *seconds, 1.2, 16.0);
    runs = std::min(static_cast<u64>(std::ceil(static_cast<double>(runs) * growth)),
                    contender.most_runs);
  }
}

}  // namespace

std::vector<std::vector<double>> sample_interleaved(std::span<const Contender> contenders,
                                                    const Sampling& sampling) {
  std::vector<Batch> batches;
  double round_seconds = 0;
  for (const Contender& contender : contenders) {
    round_seconds += batches.emplace_back(calibrate(contender, sampling.batch_seconds)).seconds;
  }
  const auto rounds = static_cast<std::size_t>(
      std::clamp<double>(sampling.budget_seconds / std::max(round_seconds, 1e-9),
                         sampling.least_rounds, sampling.rounds));

  std::vector<std::vector<double>> samples(contenders.size());
  for (std::size_t round = 0; round < rounds; ++round) {
    if (round >= narrow<std::size_t>(sampling.least_rounds) && sampling.is_out_of_time()) break;
    for (std::size_t turn = 0; turn < contenders.size(); ++turn) {
      const std::size_t i = (round + turn) % contenders.size();
      const auto runs = static_cast<double>(batches[i].runs);
      if (runs == 0) continue;
      contenders[i].settle();
      if (batches[i].seconds / runs < longest_with_lead_in) contenders[i].time(1);
      if (const double seconds = read_clock(contenders[i], batches[i].runs).value_or(0);
          seconds > 0) {
        samples[i].push_back(seconds / runs);
      } else {
        batches[i].runs = 0;
        samples[i].clear();
      }
    }
  }
  return samples;
}

}  // namespace isotach
