// What can be known of the variants `gemv` and `small` without a GPU.

#include <array>
#include <functional>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "explain/occupancy.hpp"
#include "kernels/choose.hpp"
#include "kernels/gemm/cuda/thin.hpp"
#include "support/cuda_plans.hpp"
#include "support/skips.hpp"

namespace isotach::test {
namespace {

using explain::gemm_target_of_architecture;
using kernels::cuda::gemv_gemm;
using kernels::cuda::small_gemm;
using testing::HasSubstr;
using testing::Not;
using testing::Optional;

Plan default_plan(const GemmVariant& variant, const Target& target, const GemmProblem& problem) {
  return variant.build(target, problem, variant.default_config(target, problem));
}

const Source& first_kernel(const Plan& plan) { return source_of(plan.steps.at(0)); }

void for_each_problem(const std::function<void(const GemmProblem&)>& visit) {
  constexpr std::array<u64, 7> sides{1, 3, 8, 17, 32, 65, 5000};
  int count = 0;
  for (const DType type : {DType::bf16, DType::f32, DType::f64}) {
    for (const u64 m : sides) {
      for (const u64 n : sides) {
        for (const u64 k : std::array<u64, 5>{1, 12, 65, 1024, 100000}) {
          ++count;
          const u64 batch = count % 3 == 0 && k < 2000 ? 5000 : 1;
          visit(packed_problem(type, {m, n, k, batch, count % 2 == 0, count % 4 < 2}));
        }
      }
    }
  }
}

void expect_default_can_run(const GemmVariant& variant, const Target& target,
                            const GemmProblem& problem) {
  const Config config = variant.default_config(target, problem);
  SCOPED_TRACE(fmt::format("{} {} for {} of {}x{}x{} {} on sm_{}", variant.name(),
                           format_config(config), problem.batch(), problem.m(), problem.n(),
                           problem.k(), name_of(problem.type), target.architecture));
  const Space space = variant.space();
  ASSERT_EQ(config.size(), space.size());
  for (const auto& [name, value] : config) EXPECT_THAT(space.at(name), testing::Contains(value));
  EXPECT_EQ(variant.check(target, problem, config), std::nullopt);
  EXPECT_EQ(variant.check(target, packed_problem(problem.type, {65, 65, 65}), config),
            std::nullopt);
}

TEST(CudaThin, EveryDefaultIsInTheSpaceAndCanRun) {
  for (const char* architecture : {"sm_86", "sm_90"}) {
    const Target target = gemm_target_of_architecture(architecture);
    for_each_problem([&](const GemmProblem& problem) {
      expect_default_can_run(gemv_gemm(), target, problem);
      expect_default_can_run(small_gemm(), target, problem);
    });
  }
}

TEST(CudaThin, TheyTakeOnlyThinProducts) {
  const Target target = gemm_target_of_architecture("sm_90");
  const auto chosen = [&](const GemmShape& shape) {
    return kernels::choose_untuned(target, packed_problem(DType::f32, shape), {}).variant;
  };
  EXPECT_EQ(chosen({1, 5000, 3000}), &gemv_gemm());
  EXPECT_EQ(chosen({5000, 1, 3000}), &gemv_gemm());
  EXPECT_EQ(chosen({3, 5000, 3000, 1, false, true}), &gemv_gemm());
  EXPECT_EQ(chosen({12, 5000, 3000}), &small_gemm());
  EXPECT_EQ(chosen({2, 2, 2, 100000}), &small_gemm());
  EXPECT_EQ(chosen({300000, 24, 24}), &small_gemm());
  EXPECT_THAT(chosen({3000, 3000, 3000}), Not(testing::AnyOf(&gemv_gemm(), &small_gemm())));
}

TEST(CudaThin, ALongSumIsSharedOutIfThereIsScratchMemory) {
  const Target target = gemm_target_of_architecture("sm_90");
  for (const GemmVariant* variant : {&gemv_gemm(), &small_gemm()}) {
    GemmProblem problem = packed_problem(DType::f32, {2, 24, 3000000});
    const Plan sliced = default_plan(*variant, target, problem);
    ASSERT_EQ(sliced.steps.size(), 2);
    EXPECT_GT(sliced.steps[0].groups.x, target.compute_units * 3 / 4);

    problem.scratch_limit = 0;
    const Plan whole = default_plan(*variant, target, problem);
    EXPECT_EQ(whole.steps.size(), 1);
    EXPECT_EQ(whole.scratch_bytes, 0);
  }
}

TEST(CudaThin, NoOperandIsCopiedForItsAlignment) {
  const Target target = gemm_target_of_architecture("sm_90");
  GemmProblem problem = packed_problem(DType::f16, {3, 100001, 333, 1, false, true});
  problem.b.offset = 1;
  EXPECT_EQ(default_plan(gemv_gemm(), target, problem).scratch_bytes, 0);
  EXPECT_EQ(default_plan(small_gemm(), target, problem).scratch_bytes, 0);
}

TEST(CudaThin, TinyMatricesShareABlock) {
  const Plan plan = default_plan(small_gemm(), gemm_target_of_architecture("sm_90"),
                                 packed_problem(DType::f32, {4, 4, 4, 64000}));
  EXPECT_LE(plan.steps.at(0).groups.x, 2000);
}

TEST(CudaThin, SaysWhyAConfigurationCannotRun) {
  const Target target = gemm_target_of_architecture("sm_86");
  const auto reason = [&](const GemmVariant& variant, std::string_view changes, u64 side = 64) {
    const GemmProblem problem = packed_problem(DType::f32, {side, side, 8, 1, false, true});
    Config config = parse_config(changes);
    config.merge(variant.default_config(target, problem));
    return variant.check(target, problem, config);
  };
  EXPECT_THAT(reason(gemv_gemm(), "warps=2,ways=128"), Optional(HasSubstr("more ways than")));
  EXPECT_THAT(reason(gemv_gemm(), "abreast=8,unroll=8"), Optional(HasSubstr("registers")));
  EXPECT_THAT(reason(small_gemm(), "tile_m=256,warps=1"), Optional(HasSubstr("fewer sums")));
  EXPECT_THAT(reason(small_gemm(), "tile_k=512"), Optional(HasSubstr("shared memory")));
  EXPECT_THAT(reason(gemv_gemm(), "vectors=1", 1000000), Optional(HasSubstr("blocks")));
  EXPECT_THAT(reason(small_gemm(), "tile_m=4,tile_n=4,warps=1", 1000000),
              Optional(HasSubstr("blocks")));
}

TEST(CudaThin, KernelsCompileWithoutSpills) {
  struct Case {
    int architecture;
    const GemmVariant* variant;
    DType type;
    GemmShape shape;
  };
  for (const auto& [architecture, variant, type, shape] :
       {Case{90, &gemv_gemm(), DType::bf16, {1, 5000, 3000, 1, false, true}},
        Case{80, &gemv_gemm(), DType::f64, {5001, 2, 3000, 1, true, false}},
        Case{90, &small_gemm(), DType::f32, {12, 5000, 3000, 1, false, true}},
        Case{80, &small_gemm(), DType::f16, {27, 24, 24, 5000, true, false}}}) {
    if (const auto lack = lack_of_nvrtc()) SKIP_FOR_WANT_OF_SOFTWARE(*lack);
    const Target target = gemm_target_of_architecture(fmt::format("sm_{}", architecture));
    const Plan plan = default_plan(*variant, target, packed_problem(type, shape));
    const cuda::Compilation compiled = compile_verbosely(architecture, first_kernel(plan));
    ASSERT_TRUE(compiled.succeeded()) << compiled.log;
    EXPECT_THAT(compiled.log, HasSubstr(" 0 bytes stack frame, 0 bytes spill stores"));
  }
}

}  // namespace
}  // namespace isotach::test
