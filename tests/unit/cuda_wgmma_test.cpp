// What can be known without a GPU of the variant `wgmma`, and of the planning that all the
// hand-written variants share.

#include <algorithm>
#include <cstring>
#include <optional>
#include <random>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "kernels/choose.hpp"
#include "kernels/gemm/cuda/wgmma.hpp"
#include "support/cuda_plans.hpp"
#include "support/skips.hpp"

namespace isotach::test {
namespace {

using kernels::cuda::GemmArguments;
using kernels::cuda::wgmma_gemm;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

Plan plan_on_hopper(const GemmProblem& problem, const Preference& preference = {}) {
  return kernels::choose_untuned(chip(90), problem, preference).build(chip(90), problem);
}

Plan plan_on_hopper(DType type, const GemmShape& shape, const Preference& preference = {}) {
  return plan_on_hopper(packed_problem(type, shape), preference);
}

GemmShape cube(u64 extent, Precision precision = Precision::exact) {
  return {.m = extent, .n = extent, .k = extent, .precision = precision};
}

/// The multiply-adds of all the plan's launches of `wgmma`.
u64 products_in(const Plan& plan) {
  u64 products = 0;
  for (const Step& step : plan.steps) {
    if (source_of(step).name != "wgmma") continue;
    GemmArguments gemm{};
    std::memcpy(&gemm, step.cuda->block.data(), sizeof gemm);
    products +=
        narrow<u64>(gemm.m) * narrow<u64>(gemm.n) * narrow<u64>(gemm.k) * narrow<u64>(gemm.batch);
  }
  return products;
}

TEST(CudaWgmma, IsOneLaunchWithNoScratchForAlignedOperands) {
  for (const auto& [transpose_a, transpose_b] :
       {std::pair(false, false), {false, true}, {true, false}, {true, true}}) {
    const Plan plan = plan_on_hopper(DType::bf16, {4096, 4096, 4096, 1, transpose_a, transpose_b});
    EXPECT_THAT(kernels_of(plan), ElementsAre("wgmma"));
    EXPECT_EQ(plan.scratch_bytes, 0U);
  }
}

TEST(CudaWgmma, RepacksOnlyWhatIsUnaligned) {
  EXPECT_THAT(kernels_of(plan_on_hopper(DType::f16, {4096, 4097, 4096})),
              ElementsAre("repack", "wgmma"));
  EXPECT_THAT(kernels_of(plan_on_hopper(DType::f16, {4096, 4097, 4096, 1, false, true})),
              ElementsAre("wgmma"));
}

TEST(CudaWgmma, TransposesTf32OnlyIfNeitherOperandLiesAlongK) {
  GemmShape shape = cube(4096, Precision::tf32);
  EXPECT_THAT(kernels_of(plan_on_hopper(DType::f32, shape)), ElementsAre("wgmma"));
  shape.transpose_a = true;
  EXPECT_THAT(kernels_of(plan_on_hopper(DType::f32, shape)), ElementsAre("transpose", "wgmma"));
}

TEST(CudaWgmma, CutsOffWhatWouldLeaveAWaveNearlyEmpty) {
  // Two waves of 128 x 256 tiles, and one more row of them.
  const GemmShape shape{2 * 33 * 128 + 128, 1024, 8192};
  const Preference rows{
      "wgmma",
      parse_config("tile_m=128,tile_n=256,cluster_m=1,cluster_n=2,slices=1,swapped=0,tail=1")};
  const Plan plan = plan_on_hopper(DType::bf16, shape, rows);
  EXPECT_EQ(products_in({{plan.steps.front()}}), (shape.m - 128) * shape.n * shape.k);
  EXPECT_EQ(products_in(plan), shape.m * shape.n * shape.k);
}

TEST(CudaWgmma, SlicesALongKOfFewTiles) {
  EXPECT_THAT(kernels_of(plan_on_hopper(DType::bf16, {256, 256, 100000})),
              ElementsAre("wgmma", "add_slices"));
}

TEST(CudaWgmma, ItsDefaultIsLegalAndItsMapsAreWithinTheCopyEnginesLimits) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): the same cases each time
  const auto extent = [&] { return 1 + random() % (u64{2} << random() % 13); };
  const Space space = wgmma_gemm().space();
  for (int i = 0; i < 60; ++i) {
    const auto precision = static_cast<Precision>(i % 3);
    const GemmProblem problem =
        packed_problem(precision == Precision::exact ? DType::f16 : DType::f32,
                       {extent(), extent(), extent(), 1 + random() % 2, random() % 2 == 0,
                        random() % 2 == 0, random() % 2 == 0, false, precision});
    SCOPED_TRACE(fmt::format("{}x{}x{}", problem.m(), problem.n(), problem.k()));
    const Config config = wgmma_gemm().default_config(chip(90), problem);
    for (const auto& [name, value] : config) EXPECT_THAT(space.at(name), Contains(value));
    ASSERT_EQ(wgmma_gemm().check(chip(90), problem, config), std::nullopt);
    for (const Step& step : wgmma_gemm().build(chip(90), problem, config).steps) {
      EXPECT_LE(source_of(step).dynamic_shared_bytes, chip(90).limits.dynamic_shared_bytes);
      for (const auto& [offset, map] : step.cuda->addresses) {
        if (!map) continue;
        EXPECT_EQ((offset | map->strides[0] | map->strides[1]) % 16, 0U);
        EXPECT_THAT(map->box, testing::Each(testing::AllOf(testing::Ge(1U), testing::Le(256U))));
      }
    }
  }
}

TEST(CudaPlanning, CutsAProblemToFitItsScratchMemory) {
  GemmProblem problem = packed_problem(DType::bf16, cube(4097));
  problem.scratch_limit = 40 * mib;
  const Plan plan = plan_on_hopper(problem, {"wgmma"});
  EXPECT_LE(plan.scratch_bytes, problem.scratch_limit);
  EXPECT_GT(std::ranges::count(kernels_of(plan), "wgmma"), 1);
  EXPECT_EQ(products_in(plan), u64{4097} * 4097 * 4097);
}

TEST(CudaPlanning, CutsNoPiecesThatWouldLeaveTheDeviceIdle) {
  const GemmShape deep{.m = 2048, .n = 2048, .k = 262144, .precision = Precision::split};
  EXPECT_THAT(kernels_of(plan_on_hopper(DType::f32, deep)), Contains("fma_product"));
  GemmProblem vast = packed_problem(DType::bf16, cube(32767));
  vast.scratch_limit = 16 * mib;
  EXPECT_THAT(kernels_of(plan_on_hopper(vast)), ElementsAre("mma"));
}

TEST(CudaPlanning, TakesAnotherKernelIfThereIsNoScratchMemory) {
  for (GemmProblem problem : {packed_problem(DType::bf16, cube(4097)),
                              packed_problem(DType::f32, cube(4096, Precision::split))}) {
    problem.scratch_limit = 0;
    const Plan plan = plan_on_hopper(problem);
    EXPECT_THAT(kernels_of(plan), Not(Contains("wgmma")));
    EXPECT_EQ(plan.scratch_bytes, 0U);
  }
}

TEST(CudaPlanning, CutsExtentsThatItsKernelsCannotCount) {
  const u64 rows = (u64{1} << 31U) + 8;
  EXPECT_EQ(products_in(plan_on_hopper(DType::f16, {rows, 8, 8}, {"wgmma"})), rows * 64);
}

TEST(CudaPlanning, SplitsThePrecisionOnlyWhereThatIsFaster) {
  const auto names = kernels_of(plan_on_hopper(DType::f32, cube(4096, Precision::split)));
  EXPECT_THAT(names,
              testing::IsSupersetOf({"split_parts", "wgmma", "split_finish", "fma_flagged"}));
  EXPECT_THAT(kernels_of(plan_on_hopper(DType::f32, cube(256, Precision::split))),
              Not(Contains("split_parts")));
  EXPECT_THAT(kernels_of(plan_on_hopper(DType::f32, cube(4096))), Not(Contains("wgmma")));
}

TEST(CudaWgmma, KeepsItsSumsInRegistersAndItsProductsInFlight) {
  if (const auto lack = lack_of_nvrtc()) SKIP_FOR_WANT_OF_SOFTWARE(*lack);
  for (const Plan& plan : {plan_on_hopper(DType::bf16, {4096, 4096, 4095}),
                           plan_on_hopper(DType::f32, cube(4096, Precision::tf32)),
                           plan_on_hopper(DType::f32, cube(4096, Precision::split))}) {
    for (const Step& step : plan.steps) {
      const Source& source = source_of(step);
      if (source.name == "fma_flagged") continue;  // cuda_fma_test.cpp has it
      const cuda::Compilation compiled = compile_verbosely(90, source);
      ASSERT_TRUE(compiled.succeeded()) << compiled.log;
      // The thread that feeds the copy engine has 40 registers, and may spill a word or two.
      EXPECT_THAT(compiled.log, testing::ContainsRegex(" [048] bytes spill stores")) << source.name;
      EXPECT_THAT(compiled.log, Not(HasSubstr("Performance Loss"))) << source.name;
    }
  }
}

}  // namespace
}  // namespace isotach::test
