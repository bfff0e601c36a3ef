// Every rung of the ladder is exact, and its listing shows its own idea and not
// the next one's.

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "backends/cuda/nvrtc.hpp"
#include "base/text.hpp"
#include "conformance/every_device.hpp"
#include "conformance/gemm_case.hpp"
#include "conformance/random_cases.hpp"
#include "kernels/choose.hpp"
#include "support/skips.hpp"

namespace isotach::test {
namespace {

class Ladder : public DeviceTest {
 protected:
  /// Compiling takes most of the time here, so cases are chosen to share their
  /// kernels.
  void expect_exact(GemmCase gemm) const {
    for (const GemmVariant* rung : kernels::ladder_rungs()) {
      gemm.variant = rung->name();
      EXPECT_TRUE(is_exact(device(), gemm));
    }
  }

  bool is_thorough() const { return is_hardware_gpu() || is_long_run(); }
};

RUN_ON(for_many_kernels(every_gpu_api()), Ladder);

TEST_P(Ladder, IsExactAtEveryEdgeWithNanInCAndInThePadding) {
  expect_exact({.m = 130, .n = 293, .k = 237});
  expect_exact({.a = {.offset = 1, .line_gap = 1},
                .b = {.offset = 3, .line_gap = 3},
                .c = {.offset = 5, .line_gap = 5}});
  expect_exact({.m = 35, .n = 37, .k = 19, .batch = 3, .b = {.repeated = true}});
  for (const u64 extent : {0U, 1U, 7U, 9U, 15U, 17U, 31U, 33U, 127U, 129U}) {
    expect_exact({.m = extent, .n = 37, .k = 19});
    expect_exact({.m = 37, .n = extent, .k = 19});
    expect_exact({.m = 19, .n = 37, .k = extent});
  }
  expect_exact({.k = 0, .beta = 2});
  expect_exact({.alpha = 0, .beta = 2});
  if (is_thorough()) expect_exact({.m = 2, .n = 3, .k = 500'000});
}

TEST_P(Ladder, IsExactOnWholeTilesWithAlphaAndBeta) {
  const Placement aligned{.offset = 4, .line_gap = 8, .batch_gap = 12};
  expect_exact({128, 128, 64, /*batch=*/2, DType::f32, -0.5, 3, aligned, aligned, aligned});
}

TEST_P(Ladder, TakesTransposesInEitherLayoutAndType) {
  const DType widest = device().supports(DType::f64) ? DType::f64 : DType::f32;
  expect_exact({71, 132, 37, {}, widest, 2, -1, {.transposed = true}, {.transposed = true}});
  if (!is_thorough()) return;
  for (const Layout layout : {Layout::row_major, Layout::column_major}) {
    for (const bool transpose_a : {false, true}) {
      expect_exact({.m = 68,
                    .n = 132,
                    .k = 36,
                    .a = {layout, transpose_a},
                    .b = {layout, !transpose_a},
                    .c = {layout}});
    }
  }
  expect_exact({.m = 128, .n = 128, .k = 64, .type = widest});
}

TEST_P(Ladder, IsExactWithTheTilesForGpus) {
  // A software device gets small tiles, unless it is asked for those of a GPU
  // with its limits. Those are slow to compile, so under WebGPU it gets them
  // only in the long run.
  Target gpu = target();
  gpu.software = !is_thorough() && gpu.dialect == Dialect::wgsl;
  const GemmProblem large = packed_problem(DType::f32, {.m = 4096, .n = 4096, .k = 4096});
  for (const GemmVariant* rung : kernels::ladder_rungs()) {
    EXPECT_TRUE(is_exact(device(), {.m = 132,
                                    .n = 140,
                                    .k = 76,
                                    .config = rung->default_config(gpu, large),
                                    .variant = std::string(rung->name())}));
  }
}

using SplitLadder = Ladder;
RUN_ON((std::vector<DeviceKind>{{"vulkan", ForcedLimits::cramped}}), SplitLadder);

TEST_P(SplitLadder, IsExactWhenCutAlongEveryAxis) {
  // The pieces are all whole, aligned tiles, so each rung needs two kernels: for beta 0, and 1.
  expect_exact({.m = 128, .n = 128, .k = 512, .batch = 3});
}

TEST(LadderPlans, FitTheLeastThatWebGpuPromises) {
  const Target least{.dialect = Dialect::wgsl, .features = {.f64 = true}};
  for (const GemmVariant* rung : kernels::ladder_rungs()) {
    for (const DType type : {DType::f32, DType::f64}) {
      const GemmProblem problem = packed_problem(type, {.m = 1024, .n = 1024, .k = 1024});
      const Plan plan = rung->build(least, problem, rung->default_config(least, problem));
      const Source& source = *std::get<std::shared_ptr<const Source>>(plan.steps.front().work);
      EXPECT_EQ(check_group(least, source.threads, source.shared_bytes), std::nullopt)
          << rung->name();
    }
  }
}

/// The PTX of a variant for an H100 and 4096 cubed.
class Listing {
 public:
  Listing(const cuda::Nvrtc& nvrtc, const std::string& variant) {
    const Target target = portable_target(Dialect::cuda);
    const GemmProblem problem = packed_problem(DType::f32, {.m = 4096, .n = 4096, .k = 4096});
    const Choice<GemmProblem> choice = kernels::choose_kernel(target, problem, {variant});
    config_ = choice.config;
    const Plan plan = choice.build(target, problem);
    const Source& source = *std::get<std::shared_ptr<const Source>>(plan.steps.front().work);
    std::string ptx = nvrtc.compile_unit({"rung.cu", source.text}).ptx;
    std::ranges::replace_if(
        ptx, [](char c) { return std::string_view("\t,;{}[]").find(c) != std::string_view::npos; },
        ' ');
    for (const std::string_view line : split(ptx, '\n')) {
      std::vector<std::string> words;
      for (const std::string_view word : split(line, ' ')) {
        if (!word.empty()) words.emplace_back(word);
      }
      if (words.size() > 1) lines_.push_back(words);
    }
  }

  int count(std::string_view opcode, std::string_view modifier = "") const {
    return narrow<int>(std::ranges::count_if(lines_, [&](const auto& words) {
      return words[0].starts_with(opcode) && words[0].find(modifier) != std::string::npos;
    }));
  }

  /// The elements that such instructions move.
  int elements(std::string_view opcode) const {
    return count(opcode) + count(opcode, ".v2") + 3 * count(opcode, ".v4");
  }

  double shared_reads_per_product() const { return 1.0 * elements("ld.shared") / count("fma"); }

  /// 'm' or 'n': the size that is compared with an index made from threadIdx.x.
  char extent_along_thread_x() const {
    std::map<std::string, std::set<std::string>> origins;
    for (const std::vector<std::string>& words : lines_) {
      std::set<std::string> found;
      for (const std::string& operand : std::span(words).subspan(2)) {
        found.insert(operand);
        found.insert(origins[operand].begin(), origins[operand].end());
      }
      if (words[0].starts_with("setp") && found.contains("%tid.x")) {
        if (found.contains("gemm_kernel_param_0")) return 'm';
        if (found.contains("gemm_kernel_param_1")) return 'n';
      }
      origins[words[1]] = found;
    }
    return '?';
  }

  /// The least distance in bytes between two of a thread's quads in shared
  /// memory.
  int closest_shared_quads() const {
    std::map<std::string, std::set<int>> offsets;
    for (const std::vector<std::string>& words : lines_) {
      if (!words[0].starts_with("ld.shared.v4")) continue;
      const std::vector<std::string_view> address = split(words.back(), '+');
      offsets[std::string(address.front())].insert(parse_whole<int>(address.back()).value_or(0));
    }
    std::set<int> gaps;
    for (const auto& [base, from_base] : offsets) {
      for (auto next = std::next(from_base.begin()); next != from_base.end(); ++next)
        gaps.insert(*next - *std::prev(next));
    }
    return gaps.empty() ? 0 : *gaps.begin();
  }

  /// How many whole pairs of tiles its shared arrays have room for.
  int stages() const {
    int bytes = 0;
    for (const std::vector<std::string>& words : lines_) {
      if (words[0] == ".shared") bytes += parse_whole<int>(words.back()).value_or(0);
    }
    return bytes / (4 * config_.at("block_k") * (config_.at("block_m") + config_.at("block_n")));
  }

 private:
  Config config_;
  std::vector<std::vector<std::string>> lines_;  ///< Each is an opcode and its operands.
};

class RungListing : public testing::Test {
 protected:
  void SetUp() override {
    try {
      nvrtc_ = std::make_unique<cuda::Nvrtc>(90);
    } catch (const Error& error) {
      SKIP_FOR_WANT_OF_SOFTWARE(error.what());
    }
  }

  Listing listing_of(const std::string& variant) const { return {*nvrtc_, variant}; }

 private:
  std::unique_ptr<cuda::Nvrtc> nvrtc_;
};

TEST_F(RungListing, NaiveHasAThreadForEachElementAndItsWarpsRunDownColumns) {
  const Listing naive = listing_of("naive");
  EXPECT_EQ(naive.elements("st.global"), 1);
  EXPECT_EQ(naive.extent_along_thread_x(), 'm');
}

TEST_F(RungListing, CoalescedRunsAlongRowsAndSharesNothing) {
  const Listing coalesced = listing_of("coalesced");
  EXPECT_EQ(coalesced.extent_along_thread_x(), 'n');
  EXPECT_EQ(coalesced.count("ld.shared") + coalesced.count("bar"), 0);
  EXPECT_EQ(coalesced.elements("ld.global"), 2 * coalesced.count("fma"));
}

TEST_F(RungListing, SharedMultipliesFromTilesIntoOneSum) {
  const Listing shared = listing_of("shared");
  EXPECT_LT(8 * shared.elements("ld.global"), shared.count("fma"));
  EXPECT_EQ(shared.shared_reads_per_product(), 2);
  EXPECT_EQ(shared.elements("st.global"), 1);
}

TEST_F(RungListing, Blocktile1dReusesBButNotA) {
  const Listing column = listing_of("blocktile-1d");
  EXPECT_GE(column.elements("st.global"), 4);
  EXPECT_LE(column.shared_reads_per_product(), 1.25);
  EXPECT_GT(column.shared_reads_per_product(), 1);
}

TEST_F(RungListing, Blocktile2dReusesBothButLoadsScalars) {
  const Listing rectangle = listing_of("blocktile-2d");
  EXPECT_LE(rectangle.shared_reads_per_product(), 0.25);
  EXPECT_GT(rectangle.count("ld.global"), 0);
  EXPECT_EQ(rectangle.count("ld.global", ".v") + rectangle.count("st.global", ".v"), 0);
}

TEST_F(RungListing, VectorizedMovesQuadsAndAThreadHasNeighbouringOnes) {
  const Listing vectorized = listing_of("vectorized");
  for (const char* opcode : {"ld.global", "st.global"}) {
    EXPECT_GT(vectorized.count(opcode), 0);
    EXPECT_EQ(vectorized.count(opcode, ".v4"), vectorized.count(opcode));
  }
  EXPECT_EQ(vectorized.closest_shared_quads(), 16);
}

TEST_F(RungListing, WarptileLeavesRoomForItsWarpBetweenQuadsAndHasOneStage) {
  const Listing warptile = listing_of("warptile");
  EXPECT_GE(warptile.closest_shared_quads(), 4 * 16);
  EXPECT_EQ(warptile.stages(), 1);
}

TEST_F(RungListing, TunedHasTwoStages) { EXPECT_EQ(listing_of("tuned").stages(), 2); }

}  // namespace
}  // namespace isotach::test
