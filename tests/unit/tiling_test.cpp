#include "kernels/gemm/tiling.hpp"

#include <gtest/gtest.h>

#include "kernels/choose.hpp"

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
  const auto tile_rows = [](u64 m, u64 n) {
    const RowMajorGemm problem(packed_problem(DType::f32, {.m = m, .n = n, .k = 4096}));
    return kernels::default_tiling(portable_target(Dialect::cuda), problem).block_m;
  };
  EXPECT_EQ(tile_rows(4096, 4096), 128);
  EXPECT_EQ(tile_rows(1024, 1024), 64);
  EXPECT_EQ(tile_rows(256, 256), 32);
  EXPECT_EQ(tile_rows(8, 1'000'000), 32);
}

TEST(Tiling, OneWhoseWarpsDoNotCoverTheBlockIsRefused) {
  const auto reason =
      kernels::check_tiling(portable_target(Dialect::cuda), DType::f32, {32, 32, 8, 8, 8});
  EXPECT_NE(reason.value_or("").find("do not cover"), std::string::npos);
}

}  // namespace
}  // namespace isotach
