// iso::tune, with real workers.

#include <isotach/tune.hpp>

#include <vector>

#include <gtest/gtest.h>

#include <isotach/isotach.hpp>

#include "backends/registry.hpp"
#include "base/files.hpp"
#include "kernels/choose.hpp"
#include "support/errors.hpp"
#include "support/skips.hpp"
#include "support/temporary_cache.hpp"

namespace isotach {
namespace {

using namespace std::chrono_literals;

class Tune : public testing::Test {
 protected:
  test::TemporaryCache folder;
};

TEST_F(Tune, AGemmsWinnerIsWhatTheNextCallRuns) {
  const Device cpu("cpu");
  const TuneResult result = tune(cpu, GemmToTune{.m = 48, .n = 40, .k = 56}, {.budget = 1s});
  EXPECT_EQ(result.rejected, 0);
  EXPECT_GT(result.seconds, 0);

  const GemmProblem problem = packed_problem(DType::f32, {.m = 48, .n = 40, .k = 56});
  const Config chosen = kernels::choose_kernel(open_device("cpu")->target(), problem, {}).config;
  ASSERT_EQ(chosen.size(), result.config.size());
  for (const auto& [name, value] : chosen) EXPECT_EQ(std::to_string(value), result.config.at(name));
  EXPECT_FALSE(std::filesystem::is_empty(folder.path() / "tunings"));
}

TEST_F(Tune, AWideResultHasATuningOfItsOwn) {
  tune(Device("cpu"),
       GemmToTune{.m = 48, .n = 40, .k = 56, .type = DType::bf16, .result_type = DType::f32},
       {.budget = 500ms});
  const Target target = open_device("cpu")->target();
  GemmProblem problem = packed_problem(DType::bf16, {.m = 48, .n = 40, .k = 56});
  EXPECT_FALSE(kernels::find_tuning(target, problem).has_value());
  problem.wide_result = true;
  EXPECT_TRUE(kernels::find_tuning(target, problem).has_value());
}

TEST_F(Tune, AKernelOfTheUsersOwn) {
  try {
    find_adapter("vulkan");
  } catch (const Error& error) {
    SKIP_FOR_WANT_OF_SOFTWARE(error.what());
  }
  OutputFile source(folder.path() / "count.comp");
  source.write(R"(#version 450
    layout(local_size_x = BLOCK) in;
    layout(binding = 0) buffer Y { uint y[]; };
    void main() { y[gl_GlobalInvocationID.x] = gl_GlobalInvocationID.x + (BLOCK == 16 ? 1 : 0); })");
  source.commit();
  const TuneResult result =
      tune(Device("vulkan"), KernelToTune{.kernel = (folder.path() / "count.comp").string(),
                                          .groups = {"256 // BLOCK"},
                                          .arguments = {"y=u32[256]:out"},
                                          .parameters = {{"BLOCK", {"8", "16", "32"}}}});
  EXPECT_EQ(result.evaluated, 3);
  EXPECT_EQ(result.rejected, 1);
  EXPECT_NE(result.config.at("BLOCK"), "16");
}

TEST_F(Tune, RefusesWorkThatIsNone) {
  const Device cpu("cpu");
  EXPECT_TRUE(test::fails_with([&] { tune(cpu, GemmToTune{.m = 4, .n = 4}); },
                               ErrorKind::invalid_argument, {"4x4x0"}));
  EXPECT_TRUE(test::fails_with(
      [&] { tune(cpu, GemmToTune{.m = 4, .n = 4, .k = 4, .result_type = DType::f16}); },
      ErrorKind::invalid_argument, {"f32", "f16"}));
  EXPECT_TRUE(test::fails_with(
      [&] { tune(cpu, GemmToTune{.m = 4, .n = 4, .k = 4, .precision = Precision::tf32}); },
      ErrorKind::unsupported, {"tf32", "cpu"}));
  EXPECT_TRUE(test::fails_with([&] { tune(cpu, StreamToTune{.size = 8}, {.budget = 0s}); },
                               ErrorKind::invalid_argument, {"budget"}));
  EXPECT_TRUE(test::fails_with([&] { tune(cpu, StreamToTune{.size = 8, .type = DType::f16}); },
                               ErrorKind::unsupported, {"f16"}));
}

}  // namespace
}  // namespace isotach
