// A SYCL compile takes seconds, so these tests find out all their kernels
// first.

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "backends/registry.hpp"
#include "conformance/every_device.hpp"
#include "conformance/gemm_case.hpp"
#include "conformance/language_kernels.hpp"
#include "conformance/stream_case.hpp"
#include "kernels/stream/run.hpp"
#include "kernels/sycl_variants.hpp"
#include "support/skips.hpp"

namespace isotach::test {
namespace {

/// A device that runs nothing, and keeps the kernels that it is given.
// NOLINTNEXTLINE(misc-multiple-inheritance): a driver that is its own queue
class Rehearsal final : public Driver, private Queue {
 public:
  Rehearsal(Target target, Plan& kernels) : target_(std::move(target)), kernels_(kernels) {}

  Target target() const override { return target_; }
  std::unique_ptr<Allocation> allocate(u64) override { return std::make_unique<Allocation>(); }
  Queue& queue() override { return *this; }

  std::unique_ptr<Program> load(const Source& source, const CompileCache&) override {
    kernels_.steps.push_back({std::make_shared<const Source>(source)});
    return std::make_unique<Program>();
  }

 private:
  void write(Allocation&, u64, std::span<const std::byte>) override {}
  void read(Allocation&, u64, std::span<std::byte>) override {}
  void clear(Slice) override {}
  void copy(Slice, Slice) override {}
  void launch(const Program&, Dim3, std::span<const Slice>, std::span<const Scalar>) override {}
  void flush() override {}
  void wait() override {}

  Target target_;
  Plan& kernels_;
};

using Check = std::function<testing::AssertionResult(const Device&)>;

void add_gemm_checks(std::vector<Check>& checks) {
  const GemmCase whole{.m = 64, .n = 64, .k = 24, .a = {.offset = 128}, .c = {.offset = 64}};
  const GemmCase ragged{.m = 37,
                        .n = 67,
                        .k = 19,
                        .batch = 2,
                        .type = DType::f64,
                        .alpha = 2,
                        .beta = -1,
                        .a = {.transposed = true, .offset = 67, .line_gap = 1},
                        .b = {.offset = 3, .batch_gap = 5}};
  const auto add = [&](GemmCase gemm, const char* variant, int index_bits) {
    gemm.variant = variant;
    gemm.config = {{"index_bits", index_bits}};
    checks.emplace_back(
        [gemm](const Device& device) { return is_exact(device, gemm) << ", as " << gemm.variant; });
  };
  add(whole, "usm", 32);
  add(ragged, "usm", 64);
  add(whole, "accessor", 64);
  add(ragged, "accessor", 32);
  add({.m = 37, .n = 68, .k = 19, .type = DType::f16, .beta = 2, .c = {.offset = 1}}, "accessor",
      64);
  add({.alpha = 0, .beta = 3}, "accessor", 64);
}

// The default f32 kernels are in the pinned bundle, so the others change both
// type and index.
void add_stream_checks(std::vector<Check>& checks) {
  const auto add = [&](const StreamCase& stream) {
    checks.emplace_back([stream](const Device& device) {
      return is_exact(device, stream) << ", as " << stream.variant;
    });
  };
  for (const StreamOpTraits& traits : stream_ops) {
    for (const StreamVariant* each : kernels::sycl_streams(traits.op)) {
      const std::string variant(each->name());
      add({.op = traits.op, .size = 40'000, .offsets = {64, 132, 4}, .variant = variant});
      if (traits.op != StreamOp::nstream && traits.op != StreamOp::dot) continue;
      add({.op = traits.op,
           .size = 5003,
           .type = DType::f64,
           .offsets = {33, 1, 70},
           .config = {{"index_bits", 64}},
           .variant = variant});
    }
  }
}

/// Each array is in turn USM and a buffer, and must keep what either kind of
/// kernel left in it.
testing::AssertionResult keeps_contents_between_forms(const Device& device) {
  constexpr std::size_t size = 1000;
  const Array<f32> ones = device.upload<f32>(std::vector<f32>(size, 1));
  const Array<f32> total = device.zeros<f32>({size});
  for (const char* variant : {"accessor", "usm", "accessor", "accessor", "usm"})
    run_stream(StreamOp::nstream, total.view(), ones.view(), ones.view(), 2, {variant});
  return testing::AssertionResult(total.to_host() == std::vector<f32>(size, 15))
         << "five rounds of += 3 do not give 15";
}

std::vector<Check> all_checks() {
  std::vector<Check> checks{keeps_contents_between_forms};
  add_gemm_checks(checks);
  add_stream_checks(checks);
  return checks;
}

Step step_of(const Kernel& kernel) {
  const std::string text = kernel.source(Dialect::sycl);
  const std::size_t entry = text.find("launch_", text.find("sycl::event"));
  return {std::make_shared<const Source>(
      Source{.name = "of the language's tests",
             .entry = text.substr(entry, text.find('(', entry) - entry),
             .dialect = Dialect::sycl,
             .text = text})};
}

/// Compiles at one go all that the ctest `sycl.conformance` runs.
class Precompiler final : public testing::Environment {
 public:
  void SetUp() override {
    if (!includes_sycl()) return;
    std::shared_ptr<Context> sycl;
    try {
      sycl = open_device("sycl");
    } catch (const Error&) {
      return;  // each test says why it skips
    }
    Plan plan;
    const Device stage(std::make_shared<Context>(
        sycl->info(), std::make_unique<Rehearsal>(sycl->target(), plan), CompileCache({})));
    for (const Check& check : all_checks()) static_cast<void>(check(stage));
    for (const auto& kernels :
         {statement_kernels(), spelling_kernels(), arithmetic_kernels(), half_kernels()})
      std::ranges::transform(kernels, std::back_inserter(plan.steps), step_of);
    sycl->precompile(std::span(&plan, 1));
  }
};

// NOLINTNEXTLINE(cert-err58-cpp,bugprone-throwing-static-initialization): as TEST itself does
[[maybe_unused]] const auto* const precompiler = testing::AddGlobalTestEnvironment(new Precompiler);

using Sycl = DeviceTest;
RUN_ON(std::vector<DeviceKind>(includes_sycl() ? 1 : 0, {"sycl"}), Sycl);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Sycl);

TEST_P(Sycl, EveryVariantIsExact) {
  for (const Check& check : all_checks()) EXPECT_TRUE(check(device()));
}

TEST_P(Sycl, DotOfManyOnesIsExactInEveryVariant) {
  constexpr u64 size = u64{1} << 25U;  // a running sum in f32 stops at half of this
  const Array<f32> ones = device().upload<f32>(std::vector<f32>(size, 1));
  for (const StreamVariant* variant : kernels::sycl_streams(StreamOp::dot)) {
    const Array<f32> sum = device().zeros<f32>({1});
    run_stream(StreamOp::dot, sum.view(), ones.view(), ones.view(), 1,
               {std::string(variant->name())});
    EXPECT_THAT(sum.to_host(), testing::ElementsAre(size)) << variant->name();
  }
}

}  // namespace
}  // namespace isotach::test
