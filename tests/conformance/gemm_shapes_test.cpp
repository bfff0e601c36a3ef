// What the portable kernels do for shapes that tiles fit badly: parts of k, and `skinny`.

#include <vector>

#include "conformance/every_device.hpp"
#include "conformance/gemm_case.hpp"
#include "conformance/random_cases.hpp"
#include "kernels/choose.hpp"

namespace isotach::test {
namespace {

/// Each kernel costs a software device a second or two, so only a long run takes them all.
std::vector<DeviceKind> gpus_and(const DeviceKind& software, std::vector<DeviceKind> others) {
  if (!is_long_run()) others.clear();
  others.insert(others.end(), {{"cuda"}, {"hip"}, software});
  return others;
}

/// A device that admits to being software gets no slices.
using GemmSlices = DeviceTest;
RUN_ON(gpus_and({"webgpu", ForcedLimits::minimum},
                {{"vulkan", ForcedLimits::minimum}, {"opencl", ForcedLimits::minimum}}),
       GemmSlices);

testing::AssertionResult is_exact_in_slices(const Device& device, const Target& target,
                                            const GemmCase& gemm) {
  const GemmProblem problem =
      packed_problem(gemm.type, {gemm.m, gemm.n, gemm.k, gemm.batch.value_or(1)});
  const auto choice = kernels::choose_kernel(target, problem, {gemm.variant, gemm.config});
  if (choice.build(target, problem).scratch_bytes == 0)
    return testing::AssertionFailure() << "the case is no longer sliced";
  return is_exact(device, gemm);
}

TEST_P(GemmSlices, AddUpWithAlphaAndBetaAppliedOnce) {
  const Config small{
      {"block_m", 32}, {"block_n", 32}, {"block_k", 8}, {"thread_m", 4}, {"thread_n", 4}};
  const Placement padded{.offset = 3, .line_gap = 2, .batch_gap = 5};
  const Placement turned{.transposed = true, .offset = 4, .line_gap = 4};
  for (GemmCase gemm : std::vector<GemmCase>{
           {.m = 12, .n = 8, .k = 4100, .a = turned, .b = turned},
           {.m = 35,
            .n = 7,
            .k = 997,
            .batch = 3,
            .alpha = 2,
            .beta = -1,
            .a = padded,
            .c = padded},
           {.m = 9, .n = 5, .k = 3001, .type = DType::bf16, .beta = 2, .b = padded, .c = padded}}) {
    gemm.variant = "tiled";
    gemm.config = small;
    EXPECT_TRUE(is_exact_in_slices(device(), target(), gemm));
  }
}

TEST_P(GemmSlices, ServeTheSkinnyKernelToo) {
  EXPECT_TRUE(is_exact_in_slices(
      device(), target(),
      {.m = 2, .n = 9, .k = 5003, .batch = 2, .alpha = -1, .beta = 2, .variant = "skinny"}));
}

using GemmCutAlongK = DeviceTest;
RUN_ON((std::vector<DeviceKind>{{"vulkan", ForcedLimits::cramped}}), GemmCutAlongK);

TEST_P(GemmCutAlongK, RoundsA16BitResultOnlyOnce) {
  // The first one's sums are past bf16's whole numbers, and the second's outgrow a binding.
  const Placement sparse{.offset = 1, .line_gap = 3001};
  for (GemmCase gemm : std::vector<GemmCase>{{.m = 5, .n = 7, .k = 9001, .batch = 3},
                                             {.m = 101, .n = 103, .k = 8, .b = sparse}}) {
    gemm.type = DType::bf16;
    gemm.alpha = gemm.beta = 2;
    gemm.variant = "tiled";
    EXPECT_TRUE(is_exact(device(), gemm));
  }
}

using SkinnyGemm = DeviceTest;
RUN_ON(gpus_and({"vulkan"}, {{"webgpu"}, {"dawn"}, {"opencl"}}), SkinnyGemm);

TEST_P(SkinnyGemm, TakesEitherSideThinInEveryLayout) {
  // Whole vectors with a thin A, and nothing aligned with a thin B.
  for (const bool transpose_a : {false, true}) {
    for (const bool transpose_b : {false, true}) {
      EXPECT_TRUE(is_exact(device(), {.m = 4,
                                      .n = 76,
                                      .k = 268,
                                      .a = {.transposed = transpose_a},
                                      .b = {.transposed = transpose_b},
                                      .variant = "skinny"}));
    }
    EXPECT_TRUE(is_exact(device(), {.m = 71,
                                    .n = 2,
                                    .k = 133,
                                    .batch = 2,
                                    .alpha = 2,
                                    .beta = -1,
                                    .a = {.transposed = transpose_a, .offset = 1, .line_gap = 3},
                                    .b = {.line_gap = 1, .repeated = true},
                                    .c = {.offset = 5, .line_gap = 1},
                                    .variant = "skinny"}));
  }
}

TEST_P(SkinnyGemm, TakesHalvesAndMoreLinesThanAGroupDoes) {
  for (const DType type : {DType::f16, DType::bf16}) {
    EXPECT_TRUE(is_exact(device(), {.m = 5,
                                    .n = 37,
                                    .k = 140,
                                    .type = type,
                                    .beta = 1,
                                    .a = {.offset = 1},
                                    .b = {.transposed = type == DType::f16},
                                    .config = {{"thin_lines", 2}},
                                    .variant = "skinny"}));
  }
}

}  // namespace
}  // namespace isotach::test
