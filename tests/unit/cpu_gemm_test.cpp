#include <fstream>
#include <set>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include "base/files.hpp"
#include "kernels/gemm/cpu/schedule.hpp"
#include "support/cpu_gemm_check.hpp"

namespace isotach::kernels::cpu {
namespace {

constexpr Machine server{{8, 48}, {48 * kib, 2 * mib, 96 * mib}, 16};
constexpr Machine laptop{{6, 16}, {32 * kib, 256 * kib, 6 * mib}, 4};

Schedule schedule_on(const Machine& machine, DType type, const GemmShape& shape,
                     u64 scratch_limit = default_scratch_limit) {
  GemmProblem problem = packed_problem(type, shape);
  problem.scratch_limit = scratch_limit;
  return schedule_for(RowMajorGemm(problem), machine, blocks_for(machine, type));
}

TEST(CpuGemm, IsExactWithEveryInstructionSetOfThisProcessor) {
  std::set<std::string_view> checked;
  // Each pass hides the best target, which has the lowest bit.
  for (std::int64_t targets = hwy::SupportedTargets(); targets != 0; targets &= targets - 1) {
    hwy::SetSupportedTargetsForTest(targets);
    const std::string_view name = instruction_set().name;
    if (!checked.insert(name).second) continue;
    EXPECT_THAT(test::cpu_gemm_failures(), testing::IsEmpty()) << name;
  }
  hwy::SetSupportedTargetsForTest(0);
  for (const std::int64_t target : {HWY_AVX2, HWY_AVX3}) {
    if ((hwy::SupportedTargets() & target) == 0) continue;
    EXPECT_THAT(checked, testing::Contains(hwy::TargetName(target)));
  }
}

TEST(CpuGemm, OneOfTheCheckedCasesSharesPanels) {
  const Config& config = test::shared_cpu_gemm.config;
  const auto size = [&](const char* name) { return narrow<u64>(config.at(name)); };
  for (const Machine& machine : {server, laptop}) {
    const Schedule schedule =
        schedule_for(RowMajorGemm(packed_problem(DType::f32, test::shared_cpu_gemm.shape)),
                     {machine.tile, machine.caches, test::cpu_gemm_threads},
                     {size("block_m"), size("block_n"), size("block_k")});
    EXPECT_TRUE(schedule.is_shared);
    EXPECT_LT(schedule.depth, test::shared_cpu_gemm.shape.k);
  }
}

TEST(CpuGemm, BlocksFitTheirCaches) {
  for (const Machine& machine : {server, laptop}) {
    for (const DType type : {DType::bf16, DType::f32, DType::f64}) {
      const Schedule schedule = schedule_on(machine, type, {.m = 9000, .n = 9000, .k = 9000});
      EXPECT_LT(schedule.block_bytes, machine.caches.l2);
      EXPECT_GT(schedule.block_bytes, machine.caches.l2 / 8);
      EXPECT_LT(schedule.panel_bytes, machine.caches.l3);
    }
  }
}

TEST(CpuGemm, SkinnyAndSmallMatricesGiveEachThreadItsOwnPieces) {
  for (const GemmShape& shape : {GemmShape{.m = 3, .n = 9000, .k = 2000},
                                 {.m = 500000, .n = 24, .k = 40},
                                 {.m = 20, .n = 20, .k = 20, .batch = 5000}}) {
    const Schedule schedule = schedule_on(server, DType::f32, shape);
    EXPECT_FALSE(schedule.is_shared);
    EXPECT_EQ(schedule.threads, server.threads);
  }
  EXPECT_EQ(schedule_on(server, DType::f32, {.m = 30, .n = 30, .k = 30}).threads, 1U);
}

TEST(CpuGemm, AnyLimitOnScratchLeavesAllThreadsAtWork) {
  for (const DType type : {DType::f16, DType::f32}) {
    for (const u64 limit : {u64{0}, u64{1}, 100 * kib, mib, 10 * mib}) {
      const Schedule schedule = schedule_on(server, type, {.m = 3000, .n = 3000, .k = 3000}, limit);
      EXPECT_LE(schedule.scratch_bytes(), limit);
      EXPECT_EQ(schedule.threads, server.threads);
    }
  }
}

TEST(Caches, TakesWhatTheSystemTellsOfDataAndKeepsTheRest) {
  const TemporaryFolder folder;
  int index = 0;
  const auto describe = [&](int level, const char* type, const char* size) {
    const std::filesystem::path cache = folder.path() / fmt::format("index{}", index++);
    std::filesystem::create_directory(cache);
    std::ofstream(cache / "level") << level << '\n';
    std::ofstream(cache / "type") << type << '\n';
    std::ofstream(cache / "size") << size << '\n';
  };
  describe(1, "Data", "48K");
  describe(1, "Instruction", "64K");
  describe(2, "Unified", "1280K");
  describe(3, "Unified", "");
  const Caches caches = read_caches(folder.path());
  EXPECT_EQ(caches.l1, 48 * kib);
  EXPECT_EQ(caches.l2, 1280 * kib);
  EXPECT_EQ(caches.l3, Caches().l3);
  EXPECT_EQ(read_caches(folder.path() / "absent").l1, Caches().l1);
}

}  // namespace
}  // namespace isotach::kernels::cpu
