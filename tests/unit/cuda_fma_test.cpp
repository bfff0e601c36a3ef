// What can be known of the variant `fma` without a GPU.

#include <array>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "kernels/gemm/cuda/fma.hpp"
#include "support/cuda_plans.hpp"
#include "support/skips.hpp"

namespace isotach::test {
namespace {

using kernels::cuda::fma_gemm;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Optional;

constexpr bool as_is = false;
constexpr bool transposed = true;

GemmProblem problem_of(const GemmShape& shape, u64 scratch_limit = default_scratch_limit) {
  GemmProblem problem = packed_problem(DType::f32, shape);
  problem.scratch_limit = scratch_limit;
  return problem;
}

Config default_for(const GemmShape& shape) {
  return fma_gemm().default_config(chip(90), problem_of(shape));
}

Plan default_plan(int architecture, const GemmProblem& problem) {
  const Target target = chip(architecture);
  return fma_gemm().build(target, problem, fma_gemm().default_config(target, problem));
}

void expect_default_can_run(const Target& target, GemmShape shape) {
  const GemmProblem problem = problem_of(shape);
  const Config config = fma_gemm().default_config(target, problem);
  SCOPED_TRACE(fmt::format("{} for {}x{}x{} on sm_{}", format_config(config), shape.m, shape.n,
                           shape.k, target.architecture));
  const Space space = fma_gemm().space();
  for (const auto& [name, value] : config) EXPECT_THAT(space.at(name), Contains(value));
  ASSERT_EQ(fma_gemm().check(target, problem, config), std::nullopt);
  EXPECT_TRUE(fma_gemm().is_worth_trying(target, problem, config));
  for (const Step& step : fma_gemm().build(target, problem, config).steps)
    EXPECT_LT(source_of(step).dynamic_shared_bytes, target.limits.dynamic_shared_bytes);

  shape.m = shape.n = shape.k = 65;
  EXPECT_EQ(fma_gemm().check(target, problem_of(shape), config), std::nullopt);
}

TEST(CudaFma, AppliesToF32FromAmpereOn) {
  EXPECT_FALSE(fma_gemm().applies(chip(75), problem_of({512, 512, 512})));
  EXPECT_TRUE(fma_gemm().applies(chip(80), problem_of({512, 512, 512})));
  EXPECT_FALSE(fma_gemm().applies(chip(90), packed_problem(DType::f64, {512, 512, 512})));
}

TEST(CudaFma, DefaultsCanRunOnEachChip) {
  constexpr std::array<std::array<u64, 3>, 7> extents{{{1, 1, 1},
                                                       {24, 5000, 4096},
                                                       {90000, 40, 75},
                                                       {70, 70, 300000},
                                                       {333, 555, 777},
                                                       {3000, 3000, 48},
                                                       {4000, 4000, 4000}}};
  int count = 0;
  for (const int architecture : {80, 86, 90}) {
    for (const auto& [m, n, k] : extents) {
      ++count;
      expect_default_can_run(chip(architecture), {m, n, k, 1, count % 2 == 0, count % 4 < 2});
    }
  }
}

TEST(CudaFma, TilesFollowANarrowSide) {
  EXPECT_EQ(default_for({32, 100000, 2000}).at("tile_m"), 32);
  EXPECT_EQ(default_for({100000, 32, 2000}).at("tile_n"), 32);
  EXPECT_EQ(default_for({80, 100000, 2000, 1, transposed}).at("tile_m"), 40);
}

TEST(CudaFma, SlicesKOnlyWhereTilesAreFew) {
  const Plan deep = default_plan(90, problem_of({256, 256, 100000, 1, transposed}));
  EXPECT_THAT(kernels_of(deep), ElementsAre("fma_product", "add_slices"));
  EXPECT_GE(deep.steps.front().groups.x, 120U);
  EXPECT_THAT(kernels_of(default_plan(90, problem_of({8000, 8000, 8000, 1, transposed}))),
              ElementsAre("fma_product"));
}

TEST(CudaFma, CopiesOnlyWhatIsReadOften) {
  EXPECT_THAT(kernels_of(default_plan(90, problem_of({6001, 6001, 6001}))),
              ElementsAre("transpose", "repack", "fma_product"));
  EXPECT_THAT(kernels_of(default_plan(90, problem_of({300000, 64, 201}))),
              ElementsAre("fma_product"));
}

TEST(CudaFma, CutsALargeProductToMakeRoomForACopy) {
  const u64 limit = 200 * mib;
  const Plan plan = default_plan(90, problem_of({8192, 8192, 8192, 1, as_is, transposed}, limit));
  EXPECT_THAT(kernels_of(plan), Contains("transpose").Times(testing::Ge(2)));
  EXPECT_LE(plan.scratch_bytes, limit);
}

TEST(CudaFma, NeedsNoScratchMemory) {
  for (const GemmShape& shape : {GemmShape{6001, 6001, 6001}, GemmShape{63, 63, 100001},
                                 GemmShape{4096, 4096, 4096, 1, as_is, transposed}}) {
    ASSERT_TRUE(fma_gemm().suits(chip(86), problem_of(shape, 0)));
    const Plan plan = default_plan(86, problem_of(shape, 0));
    EXPECT_THAT(kernels_of(plan), ElementsAre("fma_product"));
    EXPECT_EQ(plan.scratch_bytes, 0U);
  }
}

TEST(CudaFma, SaysWhyATilingCannotRun) {
  const auto reason = [](const Config& changes) {
    const GemmProblem problem = problem_of({512, 512, 512});
    return fma_gemm().check(chip(86), problem,
                            overridden(fma_gemm().default_config(chip(86), problem), changes,
                                       fma_gemm().space(), "fma"));
  };
  EXPECT_THAT(reason({{"tile_m", 256}, {"tile_n", 256}}), Optional(HasSubstr("cannot share")));
  EXPECT_THAT(reason({{"tile_m", 128}, {"tile_n", 256}, {"threads", 256}, {"teams", 1}}),
              Optional(HasSubstr("shared memory")));
}

TEST(CudaFma, CompilesWithoutSpills) {
  for (const int architecture : {80, 90}) {
    SCOPED_TRACE(architecture);
    if (const auto lack = lack_of_nvrtc()) SKIP_FOR_WANT_OF_SOFTWARE(*lack);
    const Plan plan = default_plan(architecture, problem_of({4096, 4096, 4096}, 0));
    const cuda::Compilation compiled =
        compile_verbosely(architecture, source_of(plan.steps.front()));
    ASSERT_TRUE(compiled.succeeded()) << compiled.log;
    EXPECT_THAT(compiled.log, HasSubstr(" 0 bytes stack frame, 0 bytes spill stores"));
    EXPECT_THAT(compiled.ptx, HasSubstr(architecture == 90 ? "cp.async.bulk" : "cp.async.cg"));
    EXPECT_THAT(compiled.ptx, Not(HasSubstr("mma.")));
  }
}

}  // namespace
}  // namespace isotach::test
