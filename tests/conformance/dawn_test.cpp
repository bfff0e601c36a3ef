// What only Dawn can show: it enforces WebGPU's limits, and has toggles.

#include <array>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "backends/dawn/backend.hpp"
#include "backends/registry.hpp"
#include "kernels/gemm/variants.hpp"
#include "kernels/stream/variants.hpp"
#include "support/errors.hpp"
#include "support/skips.hpp"

namespace isotach::test {
namespace {

Source empty_kernel(std::string_view globals, int threads, std::string_view body) {
  return {.name = "planted",
          .entry = "main",
          .dialect = Dialect::wgsl,
          .text = fmt::format("{}\n@compute @workgroup_size({}) fn main() {{ {} }}", globals,
                              threads, body)};
}

class Dawn : public testing::Test {
 protected:
  void SetUp() override {
    try {
      find_adapter("dawn");
    } catch (const Error& missing) {
      SKIP_FOR_WANT_OF_SOFTWARE(missing.what());
    }
  }

  /// Hands `source` to a device with WebGPU's default limits, past all checks of our own.
  void validate(const Source& source) {
    if (!strict_) strict_ = dawn::open(find_adapter("dawn"), {.has_default_limits = true});
    if (!validated_.insert(source.text).second) return;
    strict_->load(source, CompileCache(std::nullopt));
  }

  template <class Problem>
  void validate_every_variant(const Problem& problem) {
    const Target portable = portable_target(Dialect::wgsl);
    const auto variants = kernels::variants_for(portable, problem);
    for (const Variant<Problem>* variant : variants) {
      const Preference named{.variant = std::string(variant->name())};
      const Plan plan = choose(variants, portable, problem, named).build(portable, problem);
      for (const Step& step : plan.steps) {
        if (const auto* source = std::get_if<std::shared_ptr<const Source>>(&step.work))
          validate(**source);
      }
    }
  }

  std::size_t validated() const { return validated_.size(); }

 private:
  std::unique_ptr<Driver> strict_;
  std::set<std::string> validated_;
};

TEST_F(Dawn, AcceptsEveryPortableStreamKernel) {
  for (const StreamOpTraits& traits : stream_ops) {
    for (const u64 offset : {0U, 1U}) {
      for (const u64 size : {3U, 1U << 20U})
        validate_every_variant(StreamProblem{DType::f32, traits.op, size, {offset, offset, 0}});
    }
  }
  EXPECT_GE(validated(), stream_ops.size());
}

TEST_F(Dawn, AcceptsEveryPortableGemmKernel) {
  // Aligned and not, with the largest tiling.
  for (const u64 side : {4096U, 4095U}) {
    for (const u32 bits : {0U, 1U, 2U, 3U, 4U, 5U, 6U, 7U}) {
      GemmProblem problem = packed_problem(DType::f32, {.m = side,
                                                        .n = side,
                                                        .k = side,
                                                        .transpose_a = (bits & 1U) != 0,
                                                        .transpose_b = (bits & 2U) != 0});
      problem.reads_c = (bits & 4U) != 0;
      validate_every_variant(problem);
    }
  }
  EXPECT_GE(validated(), 16 + kernels::ladder_rungs().size());

  // The smaller tilings, and what scales C when alpha is 0.
  for (const u64 side : {1024U, 64U}) {
    GemmProblem problem = packed_problem(DType::f32, {.m = side, .n = side, .k = side});
    validate_every_variant(problem);
    problem.has_product = false;
    problem.reads_c = side == 64;
    validate_every_variant(problem);
  }
}

TEST_F(Dawn, RefusesAKernelPastTheDefaultLimits) {
  const auto with_shared = [](int words) {
    return empty_kernel(fmt::format("var<workgroup> s: array<u32, {}>;", words), 1, "s[0] = 1;");
  };
  const auto is_refused = [&](const Source& source, const std::string& reason) {
    return fails_with([&] { validate(source); }, ErrorKind::compile, {"planted", reason});
  };
  EXPECT_TRUE(is_refused(with_shared(4097), "16384"));
  EXPECT_TRUE(is_refused(empty_kernel("", 257, ""), "256"));
  EXPECT_TRUE(is_refused(empty_kernel("enable f16;", 1, ""), "f16"));
  EXPECT_TRUE(is_refused(empty_kernel("enable subgroups;", 1, ""), "subgroups"));
  validate(with_shared(4096));
  validate(empty_kernel("", 256, ""));
}

TEST_F(Dawn, TogglesApplyToOneContextAlone) {
  const Plan stray{.steps = {{.work = std::make_shared<const Source>(empty_kernel(
                                  "enable chromium_disable_uniformity_analysis;", 1, ""))}}};
  const std::shared_ptr<Context> safe = open_dawn_with("dawn", {"-allow_unsafe_apis"});
  EXPECT_THAT(safe->info().compiler, testing::EndsWith("toggles -allow_unsafe_apis"));
  EXPECT_TRUE(fails_with([&] { safe->load(stray); }, ErrorKind::compile, {"chromium_disable"}));
  EXPECT_NO_THROW(open_device("dawn")->load(stray));
}

TEST_F(Dawn, AnAllocationThatItRefusesCostsOnlyThatCall) {
  const std::unique_ptr<Driver> driver = find_adapter("dawn").open();
  EXPECT_TRUE(fails_with([&] { driver->allocate(u64{1} << 50U); }, ErrorKind::device,
                         {"allocate a buffer"}));
  const std::unique_ptr<Allocation> memory = driver->allocate(8);
  const std::array written{std::byte{1}, std::byte{2}, std::byte{3}};
  std::array<std::byte, 3> read{};
  driver->queue().write(*memory, 3, written);
  driver->queue().read(*memory, 3, read);
  EXPECT_EQ(read, written);
}

}  // namespace
}  // namespace isotach::test
