// HIP source is compiled here with no GPU: by hiprtc for AMD's chips, and by NVRTC for NVIDIA's.

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "backends/cuda/nvrtc.hpp"
#include "backends/hip/code_object.hpp"
#include "backends/hip/hiprtc.hpp"
#include "conformance/language_kernels.hpp"
#include "conformance/random_cases.hpp"
#include "kernels/choose.hpp"
#include "kernels/gemm/variants.hpp"
#include "support/errors.hpp"
#include "support/skips.hpp"

namespace isotach::test {
namespace {

using Texts = std::vector<std::string>;

template <class Problem>
void add_plan(Texts& texts, const Target& target, const Problem& problem,
              const Preference& preference = {}) {
  const Plan plan = kernels::choose_kernel(target, problem, preference).build(target, problem);
  for (const Step& step : plan.steps) {
    const std::string& text = std::get<std::shared_ptr<const Source>>(step.work)->text;
    if (std::ranges::count(texts, text) == 0) texts.push_back(text);
  }
}

Texts stream_texts(const Target& target) {
  Texts texts;
  for (const DType type : {DType::f32, DType::f64}) {
    // The odd size leaves a tail that is no whole vector.
    for (const StreamOpTraits& traits : stream_ops)
      add_plan(texts, target, StreamProblem{type, traits.op, (u64{1} << 22U) + 1});
  }
  return texts;
}

/// The forms differ in their loads and not in their tiles, and small tiles compile much sooner.
Texts gemm_texts(const Target& target) {
  Texts texts;
  const u64 size = is_long_run() ? 4096 : 32;
  for (const DType type : {DType::f32, DType::f64}) {
    for (const u64 extent : {size, size - 1}) {
      for (const bool transpose_a : {false, true}) {
        for (const bool transpose_b : {false, true}) {
          GemmProblem problem =
              packed_problem(type, {extent, extent, extent, 1, transpose_a, transpose_b});
          problem.reads_c = transpose_a != transpose_b;
          add_plan(texts, target, problem);
        }
      }
    }
    GemmProblem scaling = packed_problem(type, {100, 100, 100});
    scaling.has_product = false;
    scaling.reads_c = true;
    add_plan(texts, target, scaling);
  }
  return texts;
}

/// Up to the tiled kernel, at full size.
Texts ladder_texts(const Target& target) {
  Texts texts;
  const GemmProblem problem = packed_problem(DType::f32, {4096, 4096, 4096});
  for (const auto* variant : kernels::variants_for(target, problem))
    add_plan(texts, target, problem, {.variant = std::string(variant->name())});
  return texts;
}

Texts language_texts(Dialect dialect) {
  std::vector lists{arithmetic_kernels(), half_kernels(), spelling_kernels(), statement_kernels()};
  if (is_long_run()) lists.push_back(random_kernels());
  Texts texts;
  for (const std::vector<Kernel>& kernels : lists) {
    for (const Kernel& kernel : kernels) texts.push_back(kernel.source(dialect));
  }
  return texts;
}

/// One unit, since a compiler takes longer to start than to compile a small kernel. Each text gets
/// a namespace, into which the scalar functions are brought so that its overloads do not hide them.
std::string joined(const Texts& texts) {
  constexpr std::string_view linkage = "extern \"C\" ";
  std::string unit;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    unit += fmt::format(
        "namespace text{} {{\nusing ::abs, ::exp, ::floor, ::fma, ::log, ::max, ::min, "
        "::sqrt;\n{}}}\n",
        i, std::string(texts[i]).erase(texts[i].find(linkage), linkage.size()));
  }
  return unit;
}

class HipSourceForAmd : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    try {
      hiprtc_ = std::make_unique<hip::Hiprtc>(GetParam());
    } catch (const Error& error) {
      SKIP_FOR_WANT_OF_SOFTWARE(error.what());
    }
  }

  static Target target() {
    Target target = portable_target(Dialect::hip);
    target.vendor = Vendor::amd;
    target.amd_chip = GetParam();
    return target;
  }

  static u64 wave_size() { return GetParam().starts_with("gfx9") ? 64 : 32; }

  std::vector<hip::KernelRecord> compile(const Texts& texts) const {
    const hip::Compilation result =
        hiprtc_->compile_unit({.name = "all.hip", .text = joined(texts), .flags = {"-std=c++17"}});
    if (!result.succeeded()) {
      ADD_FAILURE() << result.log;
      return {};
    }
    const hip::CodeObject object = hip::read_code_object(result.binary, "all.hip");
    EXPECT_THAT(object.target, testing::EndsWith(GetParam()));
    EXPECT_EQ(object.kernels.size(), texts.size());
    for (const hip::KernelRecord& kernel : object.kernels) EXPECT_EQ(kernel.wave_size, wave_size());
    return object.kernels;
  }

  void expect_no_spills(const Texts& texts) const {
    for (const hip::KernelRecord& kernel : compile(texts))
      EXPECT_EQ(kernel.scratch_bytes, 0U) << kernel.name;
  }

  std::unique_ptr<hip::Hiprtc> hiprtc_;
};

TEST_P(HipSourceForAmd, OfTheLanguageCompiles) { compile(language_texts(Dialect::hip)); }
TEST_P(HipSourceForAmd, OfStreamCompiles) { expect_no_spills(stream_texts(target())); }
TEST_P(HipSourceForAmd, OfGemmCompiles) { expect_no_spills(gemm_texts(target())); }
TEST_P(HipSourceForAmd, OfTheLadderCompiles) { expect_no_spills(ladder_texts(target())); }

TEST_P(HipSourceForAmd, SumsOverTheWholeWave) {
  const Kernel kernel("sum", {"x"}, [](lang::InOut<f32> x) {
    lang::group_size(64);
    x[lang::thread_x()] = lang::subgroup_sum(x[lang::thread_x()]);
  });
  const std::string binary = hiprtc_->compile({.name = "sum", .text = kernel.source(Dialect::hip)});
  const hip::CodeObject object = hip::read_code_object(binary, "sum");
  const auto function = std::ranges::find(object.symbols, "sum_kernel", &hip::CodeSymbol::name);
  ASSERT_NE(function, object.symbols.end());
  // Each halving is one ds_bpermute_b32, known by the upper half of its first word.
  const std::string_view opcode = wave_size() == 64 ? "\x7E\xD8" : "\xCC\xDA";
  u64 lanes = 1;
  for (std::size_t at = 2; at < function->code.size(); at += 4) {
    if (function->code.compare(at, 2, opcode) == 0) lanes *= 2;
  }
  EXPECT_EQ(lanes, wave_size());
}

INSTANTIATE_TEST_SUITE_P(, HipSourceForAmd,
                         testing::Values("gfx908", "gfx90a", "gfx942", "gfx1100"),
                         [](const auto& chip) { return chip.param; });

TEST(Hiprtc, GivesTheLogAndRefusesUnknownChips) {
  std::optional<hip::Hiprtc> hiprtc;
  try {
    hiprtc.emplace("gfx942");
  } catch (const Error& error) {
    SKIP_FOR_WANT_OF_SOFTWARE(error.what());
  }
  const Source wrong{.name = "tested", .text = "\n__global__ void f() { no_such_name = 1; }"};
  EXPECT_TRUE(fails_with([&] { hiprtc.value().compile(wrong); }, ErrorKind::compile,
                         {"kernel tested", "tested.hip:2", "no_such_name"}));
  EXPECT_TRUE(fails_with([] { const hip::Hiprtc unknown("gfx999"); }, ErrorKind::unsupported,
                         {"gfx999", "gfx942"}));
}

TEST(HipSourceForNvidia, GivesTheMachineCodeThatCudaDoes) {
  std::unique_ptr<cuda::Nvrtc> nvrtc;
  try {
    nvrtc = std::make_unique<cuda::Nvrtc>(90);
  } catch (const Error& error) {
    SKIP_FOR_WANT_OF_SOFTWARE(error.what());
  }
  const auto cubin_of = [&](Dialect dialect) {
    Target target = portable_target(Dialect::cuda);
    target.dialect = dialect;
    Texts texts = is_long_run() ? ladder_texts(target) : Texts{};
    add_plan(texts, target, packed_problem(DType::f32, {4096, 4096, 4096}));
    for (const StreamOp op : {StreamOp::triad, StreamOp::dot})
      add_plan(texts, target, StreamProblem{DType::f64, op, u64{1} << 28U});
    for (const std::string& text : language_texts(dialect)) texts.push_back(text);
    return nvrtc->compile({.name = "all", .text = joined(texts)});
  };
  EXPECT_TRUE(cubin_of(Dialect::hip) == cubin_of(Dialect::cuda));
}

}  // namespace
}  // namespace isotach::test
