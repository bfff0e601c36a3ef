// Problems that are larger than one launch or one binding can take.

#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "conformance/elements.hpp"
#include "conformance/every_device.hpp"
#include "conformance/gemm_case.hpp"
#include "conformance/stream_case.hpp"
#include "kernels/choose.hpp"
#include "support/errors.hpp"
#include "support/skips.hpp"

namespace isotach::test {
namespace {

/// On a cramped device these would take hundreds of thousands of launches.
std::vector<DeviceKind> every_roomy_device() {
  std::vector<DeviceKind> kinds = every_device();
  std::erase_if(kinds, [](const DeviceKind& kind) { return kind.limits == ForcedLimits::cramped; });
  return kinds;
}

using Large = DeviceTest;
RUN_ON(every_roomy_device(), Large);

TEST_P(Large, StreamSpreadsOverMoreThan65535Groups) {
  for (const StreamOp op : {StreamOp::triad, StreamOp::dot}) {
    // The least of each parameter gives the most groups, and the deepest tree of sums.
    StreamCase stream{.op = op, .size = 65'536 * 32 + 77};
    const StreamProblem problem{.op = op, .size = stream.size};
    const StreamVariant& variant = *kernels::variants_for(target(), problem).front();
    for (const auto& [name, values] : variant.space())
      stream.config[name] = std::ranges::min(values);
    if (target().dialect) {
      const Dim3 groups = variant.build(target(), problem, stream.config).steps.front().groups;
      ASSERT_GT(u64{groups.x} * groups.y, 65'535U) << "the case has become too small";
    }
    EXPECT_TRUE(is_exact(device(), stream));
  }
}

TEST_P(Large, GemmTakesABatchOfMoreThan65535) {
  GemmCase many{.batch = 65'541};
  // The default for so many groups is a large tile, which a software device takes minutes over.
  if (target().dialect && !is_hardware_gpu()) {
    many.config = {
        {"block_m", 16}, {"block_n", 32}, {"block_k", 8}, {"thread_m", 4}, {"thread_n", 4}};
  }
  EXPECT_TRUE(is_exact(device(), many));
}

TEST_P(Large, GemmWritesAResultAboveTheSmallestBindingLimit) {
  constexpr u64 order = 5793;
  static_assert(order * order * sizeof(f32) > Limits{}.binding_bytes);
  // All positive, so that no element is right by being left at zero.
  std::vector<f32> column = small_integers<f32>(order, 1);
  std::vector<f32> row = small_integers<f32>(order, 2);
  for (f32& value : column) value += 5;
  for (f32& value : row) value += 5;

  const Array<f32> c = device().zeros<f32>({order, order});
  gemm(device().upload<f32>(column, {order, 1}), device().upload<f32>(row, {1, order}), c);

  std::map<f32, std::vector<f32>> multiples;
  for (u64 i = 0; i < order; ++i) {
    const auto [multiple, is_new] = multiples.try_emplace(column[i], row);
    if (is_new) {
      for (f32& value : multiple->second) value *= column[i];
    }
    ASSERT_TRUE(same_elements(c.block(i, 0, 1, order).to_host(), multiple->second)) << "row " << i;
  }
}

using Huge = DeviceTest;
RUN_ON_EVERY_GPU_API(Huge);

TEST_P(Huge, CopyReachesPastTwoToThe31Elements) {
  if (!is_hardware_gpu()) SKIP_FOR_WANT_OF_GPU("it copies 8 GiB");
  constexpr u64 size = (u64{1} << 31U) + 5;
  const auto allocate_both = [&] {
    return std::array{device().zeros<f32>({size}), device().zeros<f32>({size})};
  };
  const u64 memory = device().info().memory_bytes;
  if (size * sizeof(f32) > target().limits.buffer_bytes ||
      (memory != 0 && 2 * size * sizeof(f32) > memory)) {
    EXPECT_TRUE(fails_with(allocate_both, ErrorKind::unsupported, {"cannot allocate 8 GiB"}));
    return;
  }

  // Marks at the ends, and astride where a count of bytes overflows 31 and 32 bits.
  constexpr u64 mark = 16;
  const std::array places{u64{0}, size / 4 - mark / 2, size / 2 - mark / 2, size - mark};
  const auto [from, to] = allocate_both();
  for (const u64 at : places) from.slice(at, mark).write(small_integers<f32>(mark, at));
  copy(from, to);
  for (const u64 at : places) {
    EXPECT_TRUE(same_elements(to.slice(at, mark).to_host(), small_integers<f32>(mark, at)))
        << "from element " << at;
  }
}

using Split = DeviceTest;
RUN_ON((std::vector<DeviceKind>{{"vulkan", ForcedLimits::cramped},
                                {"webgpu", ForcedLimits::cramped}}),
       Split);

TEST_P(Split, GemmIsCutAlongEveryAxis) {
  // With a beta, which a cut along k must apply once only.
  for (const auto& [m, n, k, batch] : {std::array<u64, 4>{3, 5, 7, 11},
                                       {531, 5, 7, 1},
                                       {3, 531, 7, 1},
                                       {3, 5, 9001, 1},
                                       {141, 203, 71, 3}}) {
    EXPECT_TRUE(is_exact(device(), {.m = m, .n = n, .k = k, .batch = batch, .beta = 2}));
  }
}

TEST_P(Split, GemmTakesStridesThatNoBindingSpans) {
  const Placement sparse{.offset = 63, .line_gap = 10'000, .batch_gap = 10'001};
  EXPECT_TRUE(is_exact(
      device(),
      {.m = 3, .n = 5, .k = 7, .batch = 2, .beta = 2, .a = sparse, .b = sparse, .c = sparse}));
}

}  // namespace
}  // namespace isotach::test
