// GEMM as BLAS means it. Most of these are faults that users have met in other libraries.

#include <array>
#include <set>
#include <vector>

#include "conformance/elements.hpp"
#include "conformance/every_device.hpp"
#include "conformance/gemm_case.hpp"
#include "kernels/choose.hpp"

namespace isotach::test {
namespace {

using Gemm = DeviceTest;
RUN_ON_EVERY_DEVICE(Gemm);

TEST_P(Gemm, DoesNotReadCWhenBetaIsZero) {
  EXPECT_TRUE(gives_p(device()));
  EXPECT_TRUE(is_exact_small_and_tiled(device(), {.beta = 0}));
}

TEST_P(Gemm, ScalesByAlphaAndBeta) {
  EXPECT_TRUE(is_exact_small_and_tiled(device(), {.alpha = -0.5, .beta = 3}));
}

TEST_P(Gemm, OnlyScalesCWhenThereIsNoProduct) {
  const Array<f32> c = device().upload<f32>(std::array{3.0F}, {1, 1});
  gemm(device().zeros<f32>({1, 0}), device().zeros<f32>({0, 1}), c, {.beta = 2});
  EXPECT_EQ(c.to_host().front(), 6);

  for (const double beta : {2, 0}) {
    EXPECT_TRUE(is_exact_small_and_tiled(device(), {.k = 0, .beta = beta}));
    EXPECT_TRUE(is_exact_small_and_tiled(device(), {.alpha = 0, .beta = beta}));
  }
}

TEST_P(Gemm, LeavesPaddingBitIdentical) {
  // For P, these are leading dimensions of 3, 5 and 7.
  EXPECT_TRUE(is_exact_small_and_tiled(device(), {.a = {.offset = 1, .line_gap = 1},
                                                  .b = {.offset = 3, .line_gap = 3},
                                                  .c = {.offset = 5, .line_gap = 5}}));
}

TEST_P(Gemm, TakesEitherOperandTransposedInEitherLayout) {
  for (const Layout layout : {Layout::row_major, Layout::column_major}) {
    for (const bool transpose_a : {false, true}) {
      for (const bool transpose_b : {false, true}) {
        EXPECT_TRUE(is_exact(device(), {.m = 71,
                                        .n = 133,
                                        .k = 37,
                                        .a = {layout, transpose_a},
                                        .b = {layout, transpose_b},
                                        .c = {layout}}));
      }
    }
  }
}

TEST_P(Gemm, IsExactAtEveryEdgeOfATile) {
  // One extent at a time, so that the other two are ragged and the kernel stays the same.
  for (const u64 extent : {0U, 1U, 2U, 7U, 9U, 15U, 17U, 31U, 33U, 63U, 65U, 127U, 129U, 257U}) {
    EXPECT_TRUE(is_exact(device(), {.m = extent, .n = 37, .k = 19}));
    EXPECT_TRUE(is_exact(device(), {.m = 37, .n = extent, .k = 19}));
    EXPECT_TRUE(is_exact(device(), {.m = 19, .n = 37, .k = extent}));
  }
}

TEST_P(Gemm, IsExactWithTilesThatAreNotSquare) {
  GemmCase ragged{.m = 130, .n = 293, .k = 237};
  if (target().dialect) {
    ragged.config = {
        {"block_m", 64}, {"block_n", 128}, {"block_k", 8}, {"thread_m", 8}, {"thread_n", 8}};
  }
  EXPECT_TRUE(is_exact(device(), ragged));
}

TEST_P(Gemm, MultipliesBatchesAndRepeatsAnOperandWithNoStride) {
  EXPECT_TRUE(is_exact_small_and_tiled(device(), {.batch = 2, .b = {.repeated = true}}));
  EXPECT_TRUE(is_exact_small_and_tiled(
      device(),
      {.batch = 3, .a = {.repeated = true}, .b = {.batch_gap = 4}, .c = {.batch_gap = 8}}));
  EXPECT_TRUE(is_exact(device(), GemmCase{.batch = 0}));

  const Array<f32> identity_and_a =
      device().upload<f32>(std::array<f32, 8>{1, 0, 0, 1, 1, 2, 3, 4}, {2, 2, 2});
  const Array<f32> c = device().zeros<f32>({2, 2, 2});
  gemm(identity_and_a, device().upload<f32>(std::array<f32, 4>{5, 6, 7, 8}, {2, 2}), c);
  EXPECT_TRUE(same_elements(c.to_host(), {5, 6, 7, 8, 19, 22, 43, 50}));
}

TEST_P(Gemm, UpdatesOneBlockOfAMatrixFromTwoOthers) {
  // A step of LU: the blocks interleave in memory, but share no element.
  for (const auto& [order, panel] : {std::array<u64, 2>{4, 2}, {151, 21}, {160, 32}}) {
    std::vector<f32> wanted = small_integers<f32>(order * order, 1);
    const Array<f32> matrix = device().upload<f32>(wanted, {order, order});
    const u64 rest = order - panel;
    gemm(matrix.block(panel, 0, rest, panel), matrix.block(0, panel, panel, rest),
         matrix.block(panel, panel, rest, rest), {.alpha = -1, .beta = 1});

    for (u64 i = panel; i < order; ++i) {
      for (u64 j = panel; j < order; ++j) {
        for (u64 p = 0; p < panel; ++p) {
          wanted[i * order + j] -= wanted[i * order + p] * wanted[p * order + j];
        }
      }
    }
    EXPECT_TRUE(same_elements(matrix.to_host(), wanted)) << "of order " << order;
  }
}

TEST_P(Gemm, TakesEmptyBlocksFromTheFarEdgeOfAMatrix) {
  // As blocked algorithms do in their last step. These start past the end of the array.
  const Array<f32> matrix = device().zeros<f32>({100, 100});
  const Array<f32> c = device().upload<f32>(std::array<f32, 4>{1, 2, 3, 4}, {2, 2});
  const Array<f32> no_rows = matrix.block(100, 98, 0, 2);
  gemm(no_rows.transposed(), no_rows, c, {.beta = 2});
  gemm(no_rows, c, no_rows);
  EXPECT_TRUE(same_elements(c.to_host(), {2, 4, 6, 8}));
}

TEST_P(Gemm, FinishesALongSum) { EXPECT_TRUE(is_exact(device(), {.m = 2, .n = 3, .k = 500'000})); }

/// Whether (value I) I has all the bits of `value`.
template <Real T>
testing::AssertionResult keeps_precision(const Device& device, u64 order, T value) {
  const auto diagonal = [&](T element) {
    std::vector<T> matrix(order * order);
    for (u64 i = 0; i < order; ++i) matrix[i * order + i] = element;
    return matrix;
  };
  const Array<T> c = device.zeros<T>({order, order});
  gemm(device.upload<T>(diagonal(value), {order, order}),
       device.upload<T>(diagonal(1), {order, order}), c);
  return same_elements(c.to_host(), diagonal(value));
}

TEST_P(Gemm, ComputesInTheFullPrecisionOfItsType) {
  // tf32 would round the first to 1, and f32 the second.
  EXPECT_TRUE(keeps_precision(device(), 2, 1.000244140625F));
  EXPECT_TRUE(keeps_precision(device(), 128, 1.000244140625F));
  if (device().supports(DType::f64)) {
    EXPECT_TRUE(keeps_precision(device(), 128, 1 + 0x1p-50));
  }
}

using GpuDefaults = DeviceTest;
RUN_ON(for_many_kernels(every_gpu_api()), GpuDefaults);

TEST_P(GpuDefaults, AreExactOnAProblemSmallEnoughToCheck) {
  // Left to itself, no test would be large enough to get these, nor would a software device.
  std::vector<Target> gpus{target()};
  if (!is_hardware_gpu()) {
    Target nvidia = target();
    nvidia.software = false;
    nvidia.vendor = Vendor::nvidia;
    gpus = {nvidia, Target{.dialect = target().dialect}};
  }
  std::set<Config> defaults;
  for (const Target& gpu : gpus) {
    for (const u64 order : {512U, 4096U}) {
      const GemmProblem problem = packed_problem(DType::f32, {.m = order, .n = order, .k = order});
      const std::string general(kernels::ordinary_variants(gpu, problem).back()->name());
      defaults.insert(kernels::choose_kernel(gpu, problem, {general}).config);
    }
  }
  for (const Config& config : defaults) {
    // Whole tiles and partial ones, first with vector loads and then without.
    EXPECT_TRUE(is_exact(device(), {.m = 260, .n = 268, .k = 44, .config = config}));
    EXPECT_TRUE(is_exact(device(), {.m = 259, .n = 267, .k = 43, .config = config}));
  }
}

}  // namespace
}  // namespace isotach::test
