#include "measure/statistics.hpp"

#include <numeric>
#include <vector>

#include <gtest/gtest.h>

namespace isotach {
namespace {

/// The ratios 1, 2, ..., count.
Ratio ratio_of_first(std::size_t count) {
  std::vector<double> numerators(count);
  std::iota(numerators.rbegin(), numerators.rend(), 1.0);
  return paired_ratio(numerators, std::vector<double>(count, 1.0));
}

TEST(Statistics, MedianOfOddAndEvenCounts) {
  EXPECT_EQ(median({9, 1, 4}), 4);
  EXPECT_EQ(median({9, 1, 4, 2}), 3);
}

// P(Binomial(21, 1/2) <= 4) is 0.0036 and P(<= 5) is 0.0133, so the fifth from each end is the
// narrowest interval with 99%. For 9 it is the first: 0.0020, then 0.0195.
TEST(Statistics, IntervalHasTheSignTestsRanks) {
  const Ratio many = ratio_of_first(21);
  EXPECT_EQ(many.value, 11);
  EXPECT_EQ(many.low, 5);
  EXPECT_EQ(many.high, 17);
  EXPECT_EQ(ratio_of_first(9).low, 1);
  EXPECT_EQ(ratio_of_first(9).high, 9);
  EXPECT_EQ(ratio_of_first(1).high, 1);
}

TEST(Statistics, DriftThatBothShareCancels) {
  const Ratio ratio = paired_ratio(std::vector<double>{2, 4, 8}, std::vector<double>{1, 2, 4});
  EXPECT_EQ(ratio.low, 2);
  EXPECT_EQ(ratio.high, 2);
}

}  // namespace
}  // namespace isotach
