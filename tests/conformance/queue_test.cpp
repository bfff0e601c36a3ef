// Work is asynchronous, but nothing that a caller can see depends on when it runs.

#include <array>
#include <future>
#include <memory>
#include <optional>
#include <vector>

#include <gmock/gmock.h>

#include "conformance/every_device.hpp"
#include "conformance/gemm_case.hpp"
#include "conformance/random_cases.hpp"
#include "conformance/rigged_driver.hpp"
#include "conformance/stream_case.hpp"

namespace isotach::test {
namespace {

using testing::Each;

Array<f32> filled(const Device& device, u64 size, f32 value) {
  return device.upload<f32>(std::vector(size, value));
}

/// Queues `launches` additions of 1 to every element of `total`.
void count_up(const Array<f32>& ones, const Array<f32>& total, int launches) {
  for (int i = 0; i < launches; ++i) nstream(ones, 0, ones, total);
}

using Queueing = DeviceTest;
RUN_ON_EVERY_BACKEND(Queueing);

TEST_P(Queueing, EachLaunchSeesTheOneBefore) {
  const Array<f32> ones = filled(device(), 256, 1);
  const Array<f32> even = filled(device(), 256, 0);
  const Array<f32> odd = filled(device(), 256, 0);
  // Enough to fill several batches, each launch with a scalar of its own.
  constexpr int steps = 3000;
  for (int step = 1; step <= steps; step += 2) {
    triad(even, static_cast<f32>(step), ones, odd);
    triad(odd, static_cast<f32>(step + 1), ones, even);
  }
  EXPECT_THAT(even.to_host(), Each(steps * (steps + 1) / 2));
}

TEST_P(Queueing, WritesTakeTheirTurnAmongLaunches) {
  std::vector<f32> host(256);
  const Array<f32> x = device().upload<f32>(host);
  const Array<f32> total = device().upload<f32>(host);
  for (int round = 1; round <= 40; ++round) {
    host.assign(host.size(), static_cast<f32>(round));
    x.write(host);
    host.assign(host.size(), -1);  // which the write must be done with
    nstream(x, 0, x, total);
    if (round % 7 == 0) device().flush();
    if (round % 17 == 0) device().wait();
  }
  EXPECT_THAT(total.to_host(), Each(40 * 41 / 2));
}

TEST_P(Queueing, ArraysAndTheDeviceMayGoWhileWorkIsInFlight) {
  std::optional<Device> own(open_rigged(GetParam().backend).context);
  std::optional total = filled(*own, 100'000, 0);
  const std::weak_ptr<Context> watched = total->view().buffer->context().weak_from_this();
  count_up(filled(*own, 100'000, 1), *total, 50);
  filled(*own, 100'000, -1);  // takes the memory of the ones, if it was freed too soon
  own.reset();
  EXPECT_THAT(total->to_host(), Each(50));

  count_up(total->slice(0, 50'000), total->slice(50'000, 50'000), 50);
  total.reset();
  EXPECT_TRUE(watched.expired());
}

TEST_P(Queueing, ADeviceOpensAndClosesAgainAndAgain) {
  // A GPU's driver takes a good part of a second over each, and so does Node.
  const bool is_slow = is_hardware_gpu() || GetParam().backend == "dawn";
  const int rounds = is_slow && !is_long_run() ? 3 : 100;
  for (int round = 0; round < rounds; ++round) {
    ASSERT_TRUE(gives_p(Device(open_rigged(GetParam().backend).context))) << "round " << round;
  }
}

TEST_P(Queueing, ThreadsShareADevice) {
  const Array<f32> ones = filled(device(), 1000, 1);
  const Array<f32> total = filled(device(), 1000, 0);
  const auto work = [&](u64 thread) {
    const Device same(GetParam().backend);
    for (u64 round = 0; round < 10; ++round) {
      count_up(ones, total, 5);
      EXPECT_TRUE(is_exact(same, {.m = 33 + thread, .n = 35, .k = 17 + 2 * round}));
      // Dots of growing length replace the scratch memory that all threads use.
      EXPECT_TRUE(is_exact(same, {.op = StreamOp::dot, .size = 20'001 * round + thread}));
    }
  };
  std::vector<std::future<void>> threads;
  threads.reserve(4);
  for (u64 thread = 0; thread < 4; ++thread) {
    threads.push_back(std::async(std::launch::async, work, thread));
  }
  for (std::future<void>& thread : threads) thread.get();
  EXPECT_THAT(total.to_host(), Each(4 * 10 * 5));
}

TEST_P(Queueing, TimedWorkRunsOnceAndTakesSomeTime) {
  const Array<f32> ones = filled(device(), 100'000, 1);
  const Array<f32> total = filled(device(), 100'000, 0);
  const Timestamps timestamps = context().time([&] { count_up(ones, total, 100); });
  EXPECT_GT(timestamps.seconds().value_or(0), 0);
  EXPECT_THAT(total.to_host(), Each(100));
}

TEST_P(Queueing, TimingSurvivesAnErrorInTheTimedWork) {
  const Array<f32> ones = filled(device(), 100'000, 1);
  const Array<f32> total = filled(device(), 100'000, 0);
  const auto refused_halfway = [&] {
    count_up(ones, total, 1);
    copy(ones, total.slice(0, 1));
  };
  EXPECT_THROW(context().time(refused_halfway), Error);
  EXPECT_GT(context().time([&] { count_up(ones, total, 100); }).seconds().value_or(0), 0);
  EXPECT_THAT(total.to_host(), Each(101));
}

}  // namespace
}  // namespace isotach::test
