#include <omp.h>

#include <cmath>
#include <limits>
#include <vector>

#include "conformance/elements.hpp"
#include "conformance/every_device.hpp"
#include "conformance/stream_case.hpp"
#include "measure/random.hpp"

namespace isotach::test {
namespace {

/// Within its scope, the CPU back end has one thread.
class OneHostThread : Pinned {
 public:
  OneHostThread() { omp_set_num_threads(1); }
  ~OneHostThread() override { omp_set_num_threads(threads_); }

 private:
  int threads_ = omp_get_max_threads();
};

/// In [0, 1) and using every bit, so that each addition rounds and no error cancels by design.
std::vector<f32> inexact_values(u64 count, u64 seed) {
  const RandomValues<f32> random(seed);
  std::vector<f32> values(count);
  for (u64 i = 0; i < count; ++i) values[i] = std::abs(random[i]);
  return values;
}

class Stream : public DeviceTest {
 protected:
  /// Runs `stream` as each operation in each type that the device has.
  void check_all_operations(StreamCase stream) const {
    for (const DType type : {DType::f32, DType::f64}) {
      if (!device().supports(type)) continue;
      for (const StreamOpTraits& traits : stream_ops) {
        stream.type = type;
        stream.op = traits.op;
        ASSERT_TRUE(is_exact(device(), stream));
      }
    }
  }
};

RUN_ON_EVERY_DEVICE(Stream);

TEST_P(Stream, IsExactAtAnyLength) {
  for (const u64 size : {0U, 1U, 3U, 4U, 5U, 255U, 1024U, 1025U, 4099U, 70'001U}) {
    check_all_operations({.size = size});
  }
}

TEST_P(Stream, IsExactOnSlicesAtAnyOffset) {
  // Out of step with vectors, each alone and all alike, and then with bindings only.
  for (const auto& offsets :
       {std::array<u64, 3>{1, 0, 0}, {0, 2, 0}, {0, 0, 3}, {65, 65, 65}, {4, 68, 132}}) {
    check_all_operations({.size = 5003, .offsets = offsets});
  }
}

TEST_P(Stream, TakesAllOperandsFromOneArray) {
  const Array<f32> array = device().upload<f32>(std::array<f32, 7>{1, 2, 10, 20, 40, 80, 0});
  nstream(array.slice(0, 2), 2, array.slice(4, 2), array.slice(2, 2));
  dot(array.slice(0, 2), array.slice(0, 2), array.slice(6, 1));
  EXPECT_TRUE(same_elements(array.to_host(), {1, 2, 91, 182, 40, 80, 5}));
}

TEST_P(Stream, DotIsAccurateAndGivesTheSameBitsEveryTime) {
  constexpr u64 size = 1'000'003;
  const std::vector<f32> x_values = inexact_values(size, 1);
  const std::vector<f32> y_values = inexact_values(size, 2);
  double wanted = 0;
  for (u64 i = 0; i < size; ++i) wanted += f64{x_values[i]} * f64{y_values[i]};

  const Array<f32> x = device().upload<f32>(x_values);
  const Array<f32> y = device().upload<f32>(y_values);
  const f32 sum = dot(x, y);
  // One rounding for each level of a binary tree. A running sum is a hundred times further off.
  EXPECT_NEAR(sum, wanted, wanted * std::log2(size) * unit_roundoff<f32>);

  for (int run = 0; run < 10; ++run) ASSERT_EQ(bits_of(dot(x, y)), bits_of(sum));
  const OneHostThread one_thread;
  EXPECT_EQ(bits_of(dot(x, y)), bits_of(sum));
}

using LongDot = DeviceTest;
RUN_ON_EVERY_BACKEND(LongDot);

TEST_P(LongDot, CountsPastWhereARunningSumStalls) {
  const Array<f32> ones = device().upload<f32>(std::vector<f32>(1U << 25U, 1));
  EXPECT_EQ(dot(ones, ones), 33'554'432);
  const OneHostThread one_thread;
  EXPECT_EQ(dot(ones, ones), 33'554'432);
}

}  // namespace
}  // namespace isotach::test
