// Control flow, memory, and what the threads of a launch do together.

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <vector>

#include <gmock/gmock.h>

#include <isotach/lang/macros.hpp>

#include "conformance/every_device.hpp"
#include "conformance/language_kernels.hpp"
#include "support/skips.hpp"

namespace isotach::test {
namespace {

using namespace lang;
using testing::ElementsAre;

using LanguageStatements = DeviceTest;
RUN_ON_EVERY_GPU_API(LanguageStatements);

template <Number T>
std::vector<T> counting(std::size_t count, T first = 0) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

Kernel branches_kernel() {
  return {"branches", {"out", "n"}, [](Out<i32> out, Val<u32> n) {
            group_size(8);
            LET(i) = thread_x();
            VAR(is_odd) = false;
            IF (i % 2 == 1) is_odd = true;
            IF (i < 2) {
              IF (is_odd) out[i] = 11;
              ELSE out[i] = 10;
            }
            ELSE IF (i < 4) out[i] = 20;
            ELSE IF (is_odd) out[i] = 30;
            ELSE {
              IF (i < n) out[i] = 40;
            }
          }};
}

TEST_P(LanguageStatements, EachThreadTakesItsOwnBranch) {
  const Array<i32> out = device().zeros<i32>({8});
  branches_kernel().launch(device(), {1}, out, 5U);
  EXPECT_THAT(out.to_host(), ElementsAre(10, 11, 20, 20, 40, 30, 0, 30));
}

Kernel loops_kernel() {
  return {"loops", {"out", "n"}, [](Out<u32> out, Val<u32> n) {
            group_size(1);
            int row = 0;
            for (const Unroll unroll : {Unroll::automatic, Unroll::always, Unroll::never}) {
              VAR(digits) = 0U;
              FOR (i, 1, 8, 3, unroll) digits = digits * 10 + i;
              FOR (i, 2, n, 1, unroll) {
                FOR (j, 0, i - 2) digits = digits * 10 + j;
              }
              out[row++] = digits;
            }
            VAR(end) = n;
            FOR (i, 0, end) end += 10;
            out[row] = end;
          }};
}

TEST_P(LanguageStatements, LoopsCountAlikeUnderEveryHintAndReadTheirBoundsOnce) {
  const Array<u32> out = device().zeros<u32>({4});
  const Kernel kernel = loops_kernel();
  kernel.launch(device(), {1}, out, 5U);
  EXPECT_THAT(out.to_host(), ElementsAre(147'001, 147'001, 147'001, 55));
  kernel.launch(device(), {1}, out, 0U);
  EXPECT_THAT(out.to_host(), ElementsAre(147, 147, 147, 0));
}

template <class Place>
void update_in_every_way(const Place& place) {
  place() += 7;
  place() *= 9;
  place() -= 4;
  place() /= 2;
  place() <<= 3;
  place() |= 13;
  place() ^= 0x55;
  place() &= 0x3FE;
  place() >>= 1;
  place() %= 101;
}

Kernel updates_kernel() {
  return {"updates", {"data"}, [](InOut<i32> data) {
            group_size(1);
            const auto before = data[0];
            VAR(x) = data[1];
            update_in_every_way([&] { return data[0]; });
            update_in_every_way([&]() -> Var<i32>& { return x; });
            data[1] = x;
            data[2] = before;
          }};
}

TEST_P(LanguageStatements, UpdatesInPlaceWhileAnEarlierLoadKeepsItsValue) {
  std::vector<i32> expected{5, 60, 5};
  const Array<i32> data = device().upload<i32>(std::array{5, 60, 0});
  updates_kernel().launch(device(), {1}, data);
  update_in_every_way([&]() -> i32& { return expected[0]; });
  update_in_every_way([&]() -> i32& { return expected[1]; });
  EXPECT_EQ(data.to_host(), expected);
}

Kernel transpose_kernel() {
  return {"transpose", {"data", "count"}, [](InOut<f32x2> data, Val<u32> count) {
            group_size(8, 8);
            const Shared<f32x2> tiles("tiles", {2, 8, 8}, Padding{1});
            FOR (tile, 0, count) {
              LET(at) = tile * 64 + thread_y() * 8 + thread_x();
              tiles(tile % 2, thread_y(), thread_x()) = data[at];
              barrier();
              data[at] = tiles(tile % 2, thread_x(), thread_y());
            }
          }};
}

TEST_P(LanguageStatements, ThreadsExchangeThroughAPaddedSharedArray) {
  constexpr u32 count = 3;
  const Array<f32> data = device().upload<f32>(counting<f32>(std::size_t{count} * 128));
  transpose_kernel().launch(device(), {1}, data, count);
  std::vector<f32> expected;
  for (u32 at = 0; at < count * 64; ++at) {
    const u32 from = at / 64 * 64 + at % 8 * 8 + at / 8 % 8;
    expected.insert(expected.end(), {static_cast<f32>(2 * from), static_cast<f32>(2 * from + 1)});
  }
  EXPECT_EQ(data.to_host(), expected);
}

Kernel atomics_kernel() {
  return {"atomics",
          {"next", "tickets", "range"},
          [](InOut<u32> next, Out<u32> tickets, InOut<i32> range) {
            group_size(64);
            const Shared<i32> arrived("arrived", {1});
            IF (thread_x() == 0) arrived(0) = 0;
            barrier();
            LET(i) = group_x() * 64 + thread_x();
            tickets[i] = atomic_add(next[0], 1);
            atomic_min(range[0], cast<i32>(i) - 100);
            atomic_max(range[1], cast<i32>(i) - 100);
            atomic_max(next[1], i << 24);
            atomic_add(arrived(0), -1);
            barrier();
            IF (thread_x() == 0) range[2 + group_x()] = arrived(0);
          }};
}

TEST_P(LanguageStatements, AtomicsLoseNoUpdateAndReturnWhatWasThere) {
  const Array<u32> next = device().zeros<u32>({2});
  const Array<u32> tickets = device().zeros<u32>({192});
  const Array<i32> range = device().zeros<i32>({5});
  atomics_kernel().launch(device(), {3}, next, tickets, range);
  EXPECT_THAT(next.to_host(), ElementsAre(192, 191U << 24U));
  EXPECT_THAT(range.to_host(), ElementsAre(-100, 91, -64, -64, -64));
  std::vector<u32> drawn = tickets.to_host();
  std::ranges::sort(drawn);
  EXPECT_EQ(drawn, counting<u32>(192));
}

Kernel geometry_kernel() {
  return {"geometry", {"out"}, [](Out<Vec<u32, 2>> out) {
            group_size(4, 3, 2);
            LET(group) = (group_z() * group_count_y() + group_y()) * group_count_x() + group_x();
            LET(i) = group * 24 + (thread_z() * 3 + thread_y()) * 4 + thread_x();
            out[i] = pack(i, group_count_x() * 100 + group_count_y() * 10 + group_count_z());
          }};
}

TEST_P(LanguageStatements, EveryThreadOfAThreeDimensionalLaunchKnowsItsPlace) {
  std::vector<u32> expected;
  for (u32 i = 0; i < 24 * 2 * 5 * 3; ++i) expected.insert(expected.end(), {i, 253});
  const Array<u32> out = device().zeros<u32>({expected.size()});
  geometry_kernel().launch(device(), {2, 5, 3}, out);
  EXPECT_EQ(out.to_host(), expected);
}

constexpr u32 widest_subgroup = 128;

Kernel subgroups_kernel() {
  return {"subgroups", {"out"}, [](Out<Vec<u32, 4>> out) {
            group_size(widest_subgroup);
            LET(i) = thread_x();
            LET(partner) = subgroup_shuffle_xor(cast<f32>(i), 3);
            LET(sum) = subgroup_sum(i * i);
            out[i] = pack(subgroup_size(), subgroup_lane(), sum, cast<u32>(partner));
          }};
}

// Neither the width nor which threads form a subgroup is promised. Those with one sum are taken to.
TEST_P(LanguageStatements, SubgroupsSumAndShuffleAtAnyWidth) {
  if (!target().features.subgroups) SKIP_FOR_WANT_OF_GPU("this device has no subgroups");
  const Array<u32> out = device().zeros<u32>({widest_subgroup, 4});
  subgroups_kernel().launch(device(), {1}, out);
  const std::vector<u32> seen = out.to_host();
  const auto field = [&](u32 thread, u32 lane) { return seen[std::size_t{thread} * 4 + lane]; };

  std::map<u32, std::map<u32, u32>> threads_by_sum_and_lane;
  for (u32 i = 0; i < widest_subgroup; ++i) threads_by_sum_and_lane[field(i, 2)][field(i, 1)] = i;
  for (const auto& [sum, threads] : threads_by_sum_and_lane) {
    u32 squares = 0;
    for (const auto& [lane, thread] : threads) {
      squares += thread * thread;
      EXPECT_EQ(field(thread, 0), threads.size());
      EXPECT_EQ(field(thread, 3), threads.at(lane ^ 3U));
    }
    EXPECT_EQ(sum, squares);
  }
}

Kernel unused_parameters_kernel() {
  return {"unused",
          {"a", "b", "out", "c", "d"},
          [](In<f32>, Val<u32>, Out<i32> out, InOut<u32>, Val<f32>) {
            group_size(1);
            out[0] = 7;
          }};
}

TEST_P(LanguageStatements, ParametersMayGoUnused) {
  const Array<i32> out = device().zeros<i32>({1});
  unused_parameters_kernel().launch(device(), {1}, device().zeros<f32>({1}), 1U, out,
                                    device().zeros<u32>({1}), 1.0F);
  EXPECT_THAT(out.to_host(), ElementsAre(7));
}

Kernel mixed_scalars_kernel() {
  return {"mixed",
          {"a", "b", "out", "c", "d", "e"},
          [](Val<i32> a, Val<f64> b, Out<f64x4> out, Val<f32> c, Val<u32> d, Val<f64> e) {
            group_size(1);
            out[0] = pack(cast<f64>(a), b, cast<f64>(c) + cast<f64>(d), e);
          }};
}

TEST_P(LanguageStatements, ScalarsOfMixedSizesArriveInOrder) {
  if (!target().features.f64) SKIP_FOR_WANT_OF_GPU("this device has no f64");
  const Array<f64> out = device().zeros<f64>({4});
  mixed_scalars_kernel().launch(device(), {1}, -3, 0.1, out, 0.5F, 4'000'000'000U, 1e300);
  EXPECT_THAT(out.to_host(), ElementsAre(-3, 0.1, 4'000'000'000.5, 1e300));
}

}  // namespace

std::vector<Kernel> statement_kernels() {
  return {branches_kernel(),     loops_kernel(),    updates_kernel(),   transpose_kernel(),
          atomics_kernel(),      geometry_kernel(), subgroups_kernel(), unused_parameters_kernel(),
          mixed_scalars_kernel()};
}

}  // namespace isotach::test
