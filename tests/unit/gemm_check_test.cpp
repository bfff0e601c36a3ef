// Sums as hardware makes them must pass, and those with a fault or less precision must not.

#include "measure/gemm_check.hpp"

#include <bit>
#include <cmath>
#include <functional>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "backends/registry.hpp"
#include "kernels/choose.hpp"
#include "measure/baselines.hpp"
#include "measure/baselines/race.hpp"
#include "measure/guarded_array.hpp"
#include "measure/random.hpp"
#include "support/skips.hpp"

namespace isotach {
namespace {

using testing::HasSubstr;

constexpr u64 seed = 5;

float truncated(double sum) {
  const auto nearest = static_cast<float>(sum);
  return std::abs(nearest) > std::abs(sum) ? std::nextafter(nearest, 0.0F) : nearest;
}

float rounded(double sum) { return static_cast<float>(sum); }
float in_f16(double sum) { return static_cast<float>(f16(rounded(sum))); }
float cut_to_tf32(float x) { return std::bit_cast<float>(std::bit_cast<u32>(x) & ~0x1FFFU); }
float round_to_tf32(float x) {
  return cut_to_tf32(std::bit_cast<float>(std::bit_cast<u32>(x) + 0x1000U));
}

/// It adds the exact sum of each 8 terms to its total, as a tensor core does.
struct Machine {
  float (*total)(double) = truncated;
  float (*operand)(float) = [](float x) { return x; };
  u64 dropped_terms = 0;
};

template <class In, class Out = In>
Judgement judge(GemmShape shape, const Machine& machine) {
  shape.wide_result = !std::same_as<In, Out>;
  shape.transpose_b = true;
  const GemmProblem problem = packed_problem(dtype_of<In>, shape);
  const auto operand = [&](u64 count, RandomValues<In> random) {
    std::vector<float> values(count);
    for (u64 i = 0; i < count; ++i) values[i] = machine.operand(widened(random[i]));
    return values;
  };
  const std::vector<float> a = operand(shape.m * shape.k, RandomValues<In>(seed));
  const std::vector<float> b = operand(shape.n * shape.k, RandomValues<In>(seed + 1));
  std::vector<Out> c;
  for (u64 i = 0; i < shape.m * shape.n; ++i) {
    const float* x = &a[i / shape.n * shape.k];
    const float* y = &b[i % shape.n * shape.k];
    double total = 0;
    for (u64 p = 0; p < shape.k - machine.dropped_terms; ++p) {
      total += double{x[p]} * y[p];
      if (p % 8 == 7) total = machine.total(total);
    }
    c.emplace_back(machine.total(total));
  }
  return ProductCheck::make(problem, seed)->judge(std::as_bytes(std::span(c)));
}

std::string fault_of(const Judgement& judgement) { return judgement.fault.value_or(""); }

TEST(ProductCheck, TruncatedSumsPassAtAnyLength) {
  const u32 longest = environment("ISOTACH_TEST_LONG") ? 1'000'000 : 65'536;
  for (const u64 k : {1U, 9U, 4096U, longest}) {
    const GemmShape shape{.m = 8, .n = 8, .k = k};
    EXPECT_EQ(fault_of(judge<f16, f32>(shape, {})), "") << k;
    EXPECT_EQ(fault_of(judge<f16>(shape, {})), "") << k;
    EXPECT_EQ(fault_of(judge<bf16>(shape, {})), "") << k;
  }
}

TEST(ProductCheck, SumsInF16AreFound) {
  for (const u64 k : {32U, 4096U})
    EXPECT_THAT(fault_of(judge<f16>({16, 16, k}, {.total = in_f16})), HasSubstr("C[")) << k;
}

TEST(ProductCheck, AResultThatIsCutAndNotRoundedIsFound) {
  const auto cut = [](double sum) {
    return std::bit_cast<float>(std::bit_cast<u32>(rounded(sum)) & 0xFFFF0000U);
  };
  EXPECT_THAT(fault_of(judge<bf16>({16, 16, 7}, {.total = cut})), HasSubstr("C["));
}

TEST(ProductCheck, OneTermMissingFromAVeryLongSumIsFound) {
  EXPECT_THAT(fault_of(judge<f16, f32>({16, 16, 200'000}, {.dropped_terms = 1})),
              HasSubstr("lack their last terms"));
}

TEST(ProductCheck, Tf32PassesOnlyWhereItWasAskedFor) {
  for (const u64 k : {1U, 4096U}) {
    GemmShape shape{.m = 16, .n = 16, .k = k, .precision = Precision::tf32};
    const Judgement asked = judge<f32>(shape, {.operand = cut_to_tf32});
    EXPECT_EQ(fault_of(asked), "");
    EXPECT_NEAR(asked.relative_error, 7e-4, 3e-4);
    for (const Precision precision : {Precision::exact, Precision::split}) {
      shape.precision = precision;
      EXPECT_EQ(fault_of(judge<f32>(shape, {.total = rounded})), "");
      EXPECT_THAT(fault_of(judge<f32>(shape, {rounded, round_to_tf32})), HasSubstr("C["));
    }
  }
}

TEST(ProductCheck, Tf32IsFoundWhereNoOneElementShowsIt) {
  EXPECT_THAT(fault_of(judge<f32>({8, 8, 1'000'000}, {rounded, round_to_tf32})),
              HasSubstr("too imprecise"));
}

// The elements are about 7 in size, and blocks have several. The sample has none of these.
TEST(ProductCheck, OneBadElementOfA16BitResultIsFoundAnywhere) {
  const std::shared_ptr<Context> cpu = open_device("cpu");
  const GemmProblem problem = packed_problem(
      DType::bf16,
      {.m = 301, .n = 290, .k = 500, .batch = 3, .transpose_a = true, .row_major = false});
  GuardedArray a(cpu, DType::bf16, span_of(problem.a));
  GuardedArray b(cpu, DType::bf16, span_of(problem.b));
  const GuardedArray result(cpu, DType::bf16, span_of(problem.c));
  a.fill_random(seed);
  b.fill_random(seed + 1);
  cpu->run(
      *cpu->load(kernels::choose_kernel(cpu->target(), problem, {}).build(cpu->target(), problem)),
      std::array{a.operand(), b.operand(), result.operand()},
      std::array{Scalar::of(1.0F), Scalar::of(0.0F)});
  std::vector<bf16> right(span_of(problem.c));
  result.read_all(std::as_writable_bytes(std::span(right)));

  const auto check = ProductCheck::make(problem, seed);
  EXPECT_EQ(fault_of(check->judge(std::as_bytes(std::span(right)))), "");
  for (const auto [matrix, i, j] : {std::array<u64, 3>{1, 1, 1}, {2, 300, 289}, {0, 151, 2}}) {
    for (const float change : {0.5F, INFINITY, 1e30F}) {
      std::vector<bf16> c = right;
      bf16& element = c[index_of(problem.c, matrix, i, j)];
      element = bf16(static_cast<float>(element) + change);
      EXPECT_THAT(fault_of(check->judge(std::as_bytes(std::span(c)))),
                  HasSubstr(testing::PrintToString(matrix) + "][" + std::to_string(i) + "][" +
                            std::to_string(j) + "] is"));
    }
  }
}

TEST(Baselines, TheRaceIsBriefAndIgnoresTheTimeToLoadAKernel) {
  for (const double unit : {1e-5, 1e-1}) {
    const std::array<double, 4> seconds{3 * unit, INFINITY, 2 * unit, 2.1 * unit};
    std::array<u64, 4> runs{};
    const std::size_t winner = baselines::fastest_of(4, [&](std::size_t i, u64 count) {
      const double loading = runs.at(i) == 0 && i == 2 ? 1 : 0;
      runs.at(i) += count;
      return loading + static_cast<double>(count) * seconds.at(i);
    });
    EXPECT_EQ(winner, 2);
    EXPECT_LE(static_cast<double>(runs[0]) * seconds[0], std::max(4e-3, 2 * seconds[0]));
  }
}

TEST(Baselines, CutlassTakesAProblemOrSaysWhyNot) {
  const auto refusal = [](int architecture, DType type, const GemmShape& shape) -> std::string {
    try {
      baselines::cutlass().build({.dialect = Dialect::cuda, .architecture = architecture},
                                 packed_problem(type, shape), {});
      return "";
    } catch (const Error& error) {
      return error.what();
    }
  };
  EXPECT_THAT(refusal(90, DType::bf16, {64, 50257, 64}), HasSubstr("rows of 50257"));
  EXPECT_THAT(refusal(90, DType::f16, {64, 64, 64}), HasSubstr("bf16"));
  EXPECT_THAT(refusal(80, DType::bf16, {64, 64, 64}), HasSubstr("sm_80"));
  if (!environment("ISOTACH_TEST_LONG")) return;

  // This compiles its library and loads it, which needs no GPU.
  const std::string problem = refusal(90, DType::bf16, {63, 64, 64});
  if (!baselines::wants_cutlass() || problem.starts_with("there is no nvcc"))
    SKIP_FOR_WANT_OF_SOFTWARE(problem);
  EXPECT_EQ(problem, "");
}

}  // namespace
}  // namespace isotach
