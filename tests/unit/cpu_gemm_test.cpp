#include <fstream>
#include <latch>
#include <set>
#include <thread>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include "base/files.hpp"
#include "kernels/gemm/cpu/schedule.hpp"
#include "kernels/gemm/cpu/sharing.hpp"
#include "support/cpu_gemm_check.hpp"

namespace isotach::kernels::cpu {
namespace {

struct Computer {
  Machine machine;
  Caches caches;
};

constexpr Computer server{{{8, 48}, 16}, {48 * kib, 2 * mib}};
constexpr Computer laptop{{{6, 16}, 4}, {32 * kib, 256 * kib}};

Schedule schedule_on(const Computer& computer, DType type, const GemmShape& shape,
                     u64 scratch_limit = default_scratch_limit) {
  RowMajorGemm problem(packed_problem(type, shape));
  problem.scratch_limit = scratch_limit;
  return schedule_for(problem, computer.machine, blocks_for(problem, computer.caches));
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

TEST(CpuGemm, ThreadsHelpEachOtherInOneOfTheCheckedCases) {
  const test::CpuGemmCase gemm = test::helped_cpu_gemm();
  const auto size = [&](const char* name) { return narrow<u64>(gemm.config.at(name)); };
  for (const Computer& computer : {server, laptop}) {
    const Schedule schedule = schedule_for(RowMajorGemm(packed_problem(DType::f32, gemm.shape)),
                                           {computer.machine.tile, test::cpu_gemm_threads},
                                           {size("block_m"), size("block_n"), size("block_k")});
    EXPECT_TRUE(schedule.is_helped);
    EXPECT_LT(schedule.depth, gemm.shape.k);
  }
}

TEST(CpuGemm, AHelperDoesThePartThatTheLeaderDoesNot) {
  JobBoard<int> board(2);
  std::atomic<u64> pending = 1;
  std::latch both_have_a_part(2);
  std::array<int, 2> done{};
  const auto work = [&](int job, u64 part) {
    both_have_a_part.arrive_and_wait();
    done.at(part) += job;
  };
  std::thread helper([&] { board.help(1, pending, work); });
  board.lead(0, 7, done.size(), work);
  EXPECT_THAT(done, testing::Each(7));
  pending = 0;
  helper.join();
}

TEST(CpuGemm, OneThreadTakesTheItemsOfThoseThatNeverCome) {
  for (const u64 threads : {u64{3}, most_counters + 5}) {
    std::vector<int> done(1000);
    Items(done.size(), threads).take_all(threads - 1, [&](u64 item) { ++done.at(item); });
    EXPECT_THAT(done, testing::Each(1));
  }
}

TEST(CpuGemm, APanelFillsAboutHalfOfL2) {
  for (const Computer& computer : {server, laptop}) {
    for (const DType type : {DType::bf16, DType::f32, DType::f64}) {
      const Schedule schedule = schedule_on(computer, type, {.m = 9000, .n = 9000, .k = 9000});
      EXPECT_LT(schedule.block_bytes + schedule.panel_bytes, computer.caches.l2 * 3 / 4);
      EXPECT_GT(schedule.panel_bytes, computer.caches.l2 / 4);
    }
  }
}

TEST(CpuGemm, SkinnyAndSmallMatricesGiveEveryThreadPieces) {
  for (const GemmShape& shape : {GemmShape{.m = 3, .n = 9216, .k = 2000},
                                 {.m = 500000, .n = 24, .k = 40},
                                 {.m = 20, .n = 20, .k = 20, .batch = 5000}}) {
    EXPECT_EQ(schedule_on(server, DType::f32, shape).threads, server.machine.threads);
  }
  EXPECT_EQ(schedule_on(server, DType::f32, {.m = 30, .n = 30, .k = 30}).threads, 1U);
}

TEST(CpuGemm, AnyLimitOnScratchLeavesAllThreadsAtWork) {
  for (const DType type : {DType::f16, DType::f32}) {
    for (const u64 limit : {u64{0}, u64{1}, 100 * kib, mib, 10 * mib}) {
      const Schedule schedule = schedule_on(server, type, {.m = 3000, .n = 3000, .k = 3000}, limit);
      EXPECT_LE(schedule.scratch_bytes(), limit);
      EXPECT_EQ(schedule.threads, server.machine.threads);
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
  describe(2, "Unified", "");
  describe(3, "Unified", "32768K");
  const Caches caches = read_caches(folder.path());
  EXPECT_EQ(caches.l1, 48 * kib);
  EXPECT_EQ(caches.l2, Caches().l2);
  describe(2, "Unified", "1280K");
  EXPECT_EQ(read_caches(folder.path()).l2, 1280 * kib);
  EXPECT_EQ(read_caches(folder.path() / "absent").l1, Caches().l1);
}

}  // namespace
}  // namespace isotach::kernels::cpu
