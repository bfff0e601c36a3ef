#include "kernels/gemm/tiling.hpp"

#include <gtest/gtest.h>

#include "kernels/choose.hpp"
#include "support/errors.hpp"

namespace isotach {
namespace {

// Its limits are checked against the printed kernel, not against the tiling's own estimate.
void expect_default_fits(const Target& target, DType type, u64 side) {
  SCOPED_TRACE(testing::Message() << target.name << ' ' << name_of(type) << ' ' << side);
  const GemmProblem problem = packed_problem(type, {.m = side, .n = side, .k = 64});
  const Plan plan = kernels::choose_kernel(target, problem, {}).build(target, problem);
  const Source& source = *std::get<std::shared_ptr<const Source>>(plan.steps.front().work);
  EXPECT_LE(source.threads.x, target.limits.threads_per_group);
  EXPECT_LE(source.shared_bytes, target.limits.shared_bytes);
}

TEST(Tiling, DefaultsRespectTheLeastLimitsOfWebGpuAndVulkan) {
  for (const Vendor vendor : {Vendor::other, Vendor::nvidia}) {
    for (const u32 threads : {128U, 256U}) {
      Target target = portable_target(Dialect::glsl);
      target.vendor = vendor;
      target.limits.threads_per_group = threads;
      for (const u64 side : {1U, 1024U, 4096U}) {
        expect_default_fits(target, DType::f32, side);
        expect_default_fits(target, DType::f64, side);
      }
    }
  }
}

TEST(Tiling, SmallAndThinProductsGetSmallerTiles) {
  const auto tile_rows = [](u64 m, u64 n, u64 k) {
    const RowMajorGemm problem(packed_problem(DType::f32, {m, n, k}));
    return kernels::default_tiling(portable_target(Dialect::cuda), problem).block_m;
  };
  EXPECT_EQ(tile_rows(4096, 4096, 4096), 128);
  EXPECT_EQ(tile_rows(64, 65536, 4096), 64);
  EXPECT_LE(tile_rows(256, 256, 64), 32);
  EXPECT_EQ(tile_rows(8, 1'000'000, 4096), 16);
}

TEST(Tiling, KIsSlicedOnlyWhereTilesLeaveUnitsIdle) {
  Target target = portable_target(Dialect::cuda);
  const auto slices = [&](u32 units) {
    target.compute_units = units;
    const RowMajorGemm problem(packed_problem(DType::f32, {1024, 1024, 8192}));
    return kernels::slices_for(target, problem, {128, 128, 8, 8, 8});
  };
  EXPECT_EQ(slices(32), 1U);
  EXPECT_EQ(slices(96), 3U);
}

TEST(Tiling, ALargeProductIsNotSlicedForWavesThatAreOnlyGuessed) {
  const RowMajorGemm problem(packed_problem(DType::f32, {4095, 4097, 4093}));
  EXPECT_EQ(kernels::slices_for(portable_target(Dialect::cuda), problem, {128, 128, 16, 8, 8}), 1U);
}

Plan default_plan(const Target& target, const GemmProblem& problem) {
  return kernels::choose_untuned(target, problem, {}).build(target, problem);
}

TEST(Tiling, SlicesKeepWithinTheScratchLimit) {
  const Target target = portable_target(Dialect::wgsl);
  for (const u64 m : {4U, 64U}) {
    GemmProblem problem = packed_problem(DType::f16, {.m = m, .n = 64, .k = 100'000});
    const u64 one_slice = m * 64 * sizeof(f32);
    EXPECT_GT(default_plan(target, problem).scratch_bytes, 3 * one_slice);
    problem.scratch_limit = 3 * one_slice + 1;
    EXPECT_EQ(default_plan(target, problem).scratch_bytes, 3 * one_slice);
    problem.scratch_limit = 0;
    EXPECT_EQ(default_plan(target, problem).steps.size(), 1U);
  }
}

TEST(Tiling, ACutAlongKNeedsScratchOnlyForA16BitResult) {
  const Target target = portable_target(Dialect::wgsl);
  GemmProblem problem = packed_problem(DType::bf16, {.m = 512, .n = 512, .k = 200'000});
  problem.scratch_limit = 300 * kib;
  EXPECT_EQ(default_plan(target, problem).scratch_bytes, 256 * kib);
  problem.scratch_limit = 0;
  EXPECT_TRUE(test::fails_with([&] { default_plan(target, problem); }, ErrorKind::unsupported,
                               {"bf16", "scratch memory"}));
  problem.wide_result = true;
  EXPECT_EQ(default_plan(target, problem).scratch_bytes, 0U);
}

TEST(Tiling, OnlyALargeProductWithAThinSideIsSkinny) {
  const auto variant = [](u64 m, u64 n, u64 k) {
    const GemmProblem problem = packed_problem(DType::f32, {m, n, k});
    return kernels::choose_untuned(portable_target(Dialect::wgsl), problem, {}).variant->name();
  };
  EXPECT_EQ(variant(1, 4096, 4096), "skinny");
  EXPECT_EQ(variant(4096, 8, 4096), "skinny");
  EXPECT_EQ(variant(64, 4096, 4096), "tiled");
  EXPECT_EQ(variant(2, 2, 2), "tiled");
}

TEST(Tiling, ThreeGroupsOfF64FitAnAmdComputeUnit) {
  Target target = portable_target(Dialect::hip);
  target.vendor = Vendor::amd;
  const Plan plan = default_plan(target, packed_problem(DType::f64, {4096, 4096, 4096}));
  EXPECT_LE(3 * std::get<std::shared_ptr<const Source>>(plan.steps.front().work)->shared_bytes,
            64 * kib);
}

TEST(Tiling, OneWhoseWarpsDoNotCoverTheBlockIsRefused) {
  const auto reason =
      kernels::check_tiling(portable_target(Dialect::cuda), DType::f32, {32, 32, 8, 8, 8});
  EXPECT_NE(reason.value_or("").find("do not cover"), std::string::npos);
}

}  // namespace
}  // namespace isotach
