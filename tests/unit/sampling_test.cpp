// Sampling, against clocks and kernels that are only simulated.

#include "measure/sampling.hpp"

#include <cmath>
#include <random>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include "measure/statistics.hpp"
#include "runtime/driver.hpp"

namespace isotach {
namespace {

class FakeClock {
 public:
  explicit FakeClock(double step = 1e-9) : step_(step) {}

  /// Lets `seconds` pass, and returns how long they looked on this clock.
  double pass(double seconds) {
    const double before = std::floor(now_ / step_);
    now_ += seconds;
    return (std::floor(now_ / step_) - before) * step_;
  }

  double now() const { return now_; }

  Contender kernel(double seconds) {
    return {[this, seconds](u64 runs) { return pass(static_cast<double>(runs) * seconds); }};
  }

 private:
  double step_;
  double now_ = 0;
};

/// The first's time over the second's.
Ratio compare(const Contender& first, const Contender& second) {
  const auto samples = sample_interleaved(std::vector{first, second}, {});
  return paired_ratio(samples[0], samples[1]);
}

TEST(Sampling, CoarseClockStillRanksShortKernels) {
  FakeClock clock(65536e-9);
  const Ratio ratio = compare(clock.kernel(40e-6), clock.kernel(10e-6));
  EXPECT_GT(ratio.low, 3.9);
  EXPECT_LT(ratio.high, 4.1);
}

TEST(Sampling, TicksAreScaledAndABackwardPairIsVoid) {
  const Timestamps forward{.begin = 5000, .end = 6000, .tick_seconds = 52e-9};
  EXPECT_DOUBLE_EQ(forward.seconds().value_or(0), 52e-6);
  EXPECT_FALSE((Timestamps{.begin = 6000, .end = 5000}.seconds()));
}

TEST(Sampling, VoidReadingsAreTakenAgain) {
  int readings = 0;
  const Contender flaky{[&](u64 runs) {
    const Timestamps pair{.begin = 1'000'000'000,
                          .end = ++readings % 3 == 0 ? 0 : 1'000'000'000 + 52'000 * runs};
    return pair.seconds();
  }};
  const std::vector<double> samples = sample_interleaved({&flaky, 1}, {}).front();
  ASSERT_EQ(samples.size(), Sampling{}.rounds);
  for (const double seconds : samples) EXPECT_DOUBLE_EQ(seconds, 52e-6);
}

TEST(Sampling, ABrokenClockDropsOnlyItsOwnContender) {
  FakeClock clock;
  const Contender backwards{[](u64) { return std::nullopt; }};
  const Contender stopped{[](u64) { return 0.0; }};
  const auto samples = sample_interleaved(std::vector{backwards, clock.kernel(1e-3), stopped}, {});
  EXPECT_TRUE(samples[0].empty());
  EXPECT_EQ(samples[1].size(), Sampling{}.rounds);
  EXPECT_TRUE(samples[2].empty());
}

TEST(Sampling, AFirstRunThatCompilesIsLeftOut) {
  bool is_compiled = false;
  const Contender lazy{[&](u64 runs) {
    return (std::exchange(is_compiled, true) ? 0 : 2.0) + 0.1 * static_cast<double>(runs);
  }};
  const std::vector<double> samples = sample_interleaved({&lazy, 1}, {}).front();
  ASSERT_FALSE(samples.empty());
  for (const double seconds : samples) EXPECT_DOUBLE_EQ(seconds, 0.1);
}

TEST(Sampling, SlowContendersGetFewerRoundsButEnoughForAnInterval) {
  FakeClock clock;
  const Contender slow = clock.kernel(10);
  EXPECT_EQ(sample_interleaved({&slow, 1}, {}).front().size(), Sampling{}.least_rounds);
}

/// A device that slows by a third as it heats, with 2% of jitter and now and then a long stall.
class NoisyDevice {
 public:
  explicit NoisyDevice(unsigned seed) : random_(seed) {}

  Contender kernel(double seconds) {
    return {[this, seconds](u64 runs) {
      const double heat = 1 + (1 - std::exp(-4 * clock_.now())) / 3;
      const double jitter = std::lognormal_distribution(0.0, 0.02)(random_);
      const double stall = std::bernoulli_distribution(0.02)(random_) ? 2 : 1;
      return clock_.pass(static_cast<double>(runs) * seconds * heat * jitter * stall);
    }};
  }

 private:
  FakeClock clock_;
  std::mt19937 random_;
};

TEST(Sampling, AKernelAgainstItselfSeldomRaisesAnAlarm) {
  int alarms = 0;
  for (unsigned seed = 0; seed < 100; ++seed) {
    NoisyDevice device(seed);
    const Ratio ratio = compare(device.kernel(1e-3), device.kernel(1e-3));
    if (ratio.low > 1 || ratio.high < 1) ++alarms;
  }
  EXPECT_LE(alarms, 5);
}

TEST(Sampling, ASlowdownOfATenthIsCaught) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    NoisyDevice device(seed);
    EXPECT_GT(compare(device.kernel(1.1e-3), device.kernel(1e-3)).low, 1) << "seed " << seed;
  }
}

}  // namespace
}  // namespace isotach
