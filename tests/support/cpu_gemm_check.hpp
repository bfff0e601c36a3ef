#pragma once

#include <omp.h>

#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "kernels/gemm/variants.hpp"

// Checks the CPU's GEMM bit for bit. It needs no device and no test framework, so that it can also
// be compiled for another processor.
namespace isotach::test {

struct CpuGemmCase {
  GemmShape shape;
  Config config{};  ///< Empty for the default.
  u64 scratch_limit = default_scratch_limit;
};

/// The cases run on this many threads, whatever the machine has.
inline constexpr int cpu_gemm_threads = 3;

/// The one that is large enough for threads to help each other.
inline CpuGemmCase helped_cpu_gemm() {
  return {{.m = 243, .n = 250, .k = 390}, {{"block_m", 24}, {"block_n", 512}, {"block_k", 256}}};
}

inline std::vector<CpuGemmCase> cpu_gemm_cases() {
  const Config small{{"block_m", 24}, {"block_n", 64}, {"block_k", 32}};
  std::vector<CpuGemmCase> cases{helped_cpu_gemm(),
                                 {{.m = 101, .n = 70, .k = 77}, small},
                                 {{.m = 37, .n = 53, .k = 301}, {}, 0},
                                 {{.m = 37, .n = 130, .k = 200}, {}, 50 * kib},
                                 {{.m = 9, .n = 17, .k = 23, .batch = 40}},
                                 {{.m = 5, .n = 7, .k = 0}},
                                 {{.m = 1, .n = 131, .k = 259}},
                                 {{.m = 67, .n = 1, .k = 128}},
                                 {{.m = 7, .n = 30, .k = 1031, .batch = 2}}};
  // Each height of tile, with widths on both sides of each count of vectors.
  u64 m = 0;
  for (const u64 n :
       {1U, 2U, 3U, 4U, 5U, 8U, 9U, 12U, 15U, 16U, 17U, 24U, 31U, 32U, 33U, 48U, 49U}) {
    ++m;
    cases.push_back({{.m = m, .n = n, .k = 1 + 5 * m % 19}});
    cases.push_back({{.m = 1 + m % 2, .n = n, .k = 6}});
  }
  return cases;
}

/// Runs `plan` on buffers in the order of its operands, with scratch that is full of NaN.
inline void run_on_host(const Plan& plan, std::array<void*, 3> operands,
                        std::array<Scalar, 2> inputs) {
  struct alignas(binding_alignment) Chunk {
    std::array<std::byte, binding_alignment> bytes;
  };
  Chunk garbage{};
  garbage.bytes.fill(std::byte{0xFF});
  std::vector<Chunk> scratch(ceil_div(plan.scratch_bytes, sizeof(Chunk)), garbage);
  for (const Step& step : plan.steps) {
    std::vector<void*> buffers;
    for (const Binding& binding : step.buffers) {
      buffers.push_back(binding.operand == Binding::scratch
                            ? scratch.data()
                            : operands.at(narrow<std::size_t>(binding.operand)));
    }
    std::vector<Scalar> scalars;
    for (const ScalarArgument& scalar : step.scalars)
      scalars.push_back(inputs.at(std::get<Input>(scalar).index));
    std::get<Routine>(step.work)({.buffers = buffers, .scalars = scalars});
  }
}

/// A case with whole numbers, whose sums are exact in f32 and too long for 16 bits.
class CpuGemmCheck {
 public:
  explicit CpuGemmCheck(CpuGemmCase gemm) : gemm_(std::move(gemm)) {
    const GemmShape& shape = gemm_.shape;
    std::minstd_rand random(narrow<u32>(shape.m + shape.n + shape.k));
    const auto numbers = [&](u64 count) {
      std::vector<float> values(shape.batch * count);
      for (float& value : values) value = static_cast<float>(random() % 41) - 15;
      return values;
    };
    a_ = numbers(shape.m * shape.k);
    b_ = numbers(shape.k * shape.n);
    c_ = numbers(shape.m * shape.n);
    sums_.resize(c_.size());
    for (u64 row = 0; row < shape.batch * shape.m; ++row) {
      float* const sums = &sums_[row * shape.n];
      for (u64 p = 0; p < shape.k; ++p) {
        const float a = a_[row * shape.k + p];
        const float* const b = &b_[(row / shape.m * shape.k + p) * shape.n];
        for (u64 j = 0; j < shape.n; ++j) sums[j] += a * b[j];
      }
    }
  }

  /// Adds a line to `failures` for each type and layout that goes wrong.
  void run(std::vector<std::string>& failures) const {
    const int threads = omp_get_max_threads();
    omp_set_num_threads(cpu_gemm_threads);
    run_layouts<f16, f16>(0, failures);
    run_layouts<f16, f32>(1, failures);
    run_layouts<bf16, bf16>(3, failures);
    run_layouts<bf16, f32>(2, failures);
    run_layouts<f32, f32>(4, failures);
    run_layouts<f64, f64>(7, failures);
    omp_set_num_threads(threads);
  }

 private:
  /// A layout's bits say which of A, B and C are transposed. Large cases take only two.
  template <class In, class Out>
  void run_layouts(unsigned first, std::vector<std::string>& failures) const {
    const GemmShape& shape = gemm_.shape;
    for (unsigned turn = 0; turn < (sums_.size() > 5000 ? 2U : 8U); ++turn) {
      const unsigned layout = (first + turn) % 8;
      const float beta = (turn + turn / 2 + turn / 4) % 2 == 0 ? -2 : 0;
      if (is_right<In, Out>(layout, beta)) continue;
      failures.push_back(fmt::format("{} to {}, {} of {}x{}x{}, layout {}, beta {}",
                                     name_of(dtype_of<In>), name_of(dtype_of<Out>), shape.batch,
                                     shape.m, shape.n, shape.k, layout, beta));
    }
  }

  Strided padded(u64 rows, u64 columns, bool is_transposed) const {
    if (is_transposed) std::swap(rows, columns);
    const Strided layout{.batch = gemm_.shape.batch,
                         .rows = rows,
                         .columns = columns,
                         .offset = 1,
                         .batch_stride = rows * (columns + 3) + 5,
                         .row_stride = columns + 3};
    return is_transposed ? transposed(layout) : layout;
  }

  /// `values` where `layout` puts them, with NaN between them and nothing after the last.
  template <class T>
  static std::vector<T> laid_out(const std::vector<float>& values, const Strided& layout) {
    std::vector<T> elements(layout.offset + span_of(layout), static_cast<T>(nan));
    const float* value = values.data();
    for (u64 row = 0; row < layout.batch * layout.rows; ++row) {
      T* const to = elements.data() + index_of(layout, row / layout.rows, row % layout.rows, 0);
      for (u64 j = 0; j < layout.columns; ++j)
        to[j * layout.column_stride] = static_cast<T>(*value++);
    }
    return elements;
  }

  template <class In, class Out>
  bool is_right(unsigned layout, float beta) const {
    constexpr float alpha = 0.5;
    const GemmShape& shape = gemm_.shape;
    const GemmProblem problem{.type = dtype_of<In>,
                              .a = padded(shape.m, shape.k, (layout & 1U) != 0),
                              .b = padded(shape.k, shape.n, (layout & 2U) != 0),
                              .c = padded(shape.m, shape.n, (layout & 4U) != 0),
                              .has_product = shape.k != 0,
                              .reads_c = beta != 0,
                              .wide_result = !std::same_as<In, Out>,
                              .scratch_limit = gemm_.scratch_limit};
    const GemmVariant& variant = kernels::packed_gemm();
    const Plan plan = variant.build(
        {}, problem, gemm_.config.empty() ? variant.default_config({}, problem) : gemm_.config);

    std::vector<In> a = laid_out<In>(a_, problem.a);
    std::vector<In> b = laid_out<In>(b_, problem.b);
    std::vector<Out> c = laid_out<Out>(beta != 0 ? c_ : std::vector(c_.size(), nan), problem.c);
    run_on_host(plan, {a.data(), b.data(), c.data()},
                {real_scalar(problem.sum_type(), alpha), real_scalar(problem.sum_type(), beta)});

    std::vector<float> results = c_;
    for (u64 i = 0; i < results.size(); ++i) {
      const float scaled = beta != 0 ? beta * c_[i] : 0;
      results[i] = problem.has_product ? alpha * sums_[i] + scaled : scaled;
    }
    const std::vector<Out> expected = laid_out<Out>(results, problem.c);
    return plan.scratch_bytes <= problem.scratch_limit &&
           std::memcmp(c.data(), expected.data(), c.size() * sizeof(Out)) == 0;
  }

  static constexpr float nan = std::numeric_limits<float>::quiet_NaN();

  CpuGemmCase gemm_;
  std::vector<float> a_;
  std::vector<float> b_;
  std::vector<float> c_;
  std::vector<float> sums_;
};

/// Multiplies every value of T by 1.5, which makes ties, subnormals and overflows.
template <Half T>
void check_every_value(std::vector<std::string>& failures) {
  std::vector<T> values(u64{1} << 16U);
  for (u64 i = 0; i < values.size(); ++i) values[i].bits = narrow<std::uint16_t>(i);
  std::vector<T> results(values.size());
  T factor(1.5F);
  const GemmVariant& variant = kernels::packed_gemm();
  const GemmProblem problem = packed_problem(dtype_of<T>, {.m = 1, .n = values.size(), .k = 1});
  run_on_host(variant.build({}, problem, variant.default_config({}, problem)),
              {&factor, values.data(), results.data()}, {Scalar::of(1.0F), Scalar::of(0.0F)});
  for (u64 i = 0; i < values.size(); ++i) {
    const auto expected = static_cast<float>(T(1.5F * static_cast<float>(values[i])));
    const auto result = static_cast<float>(results[i]);
    if (result == expected || (std::isnan(result) && std::isnan(expected))) continue;
    return failures.push_back(fmt::format("1.5 times the {} with bits {:04x} is {}, not {}",
                                          name_of(dtype_of<T>), i, result, expected));
  }
}

/// What goes wrong with the instruction set that is in use.
inline std::vector<std::string> cpu_gemm_failures() {
  static const std::vector<CpuGemmCheck> checks = [] {
    const std::vector<CpuGemmCase> cases = cpu_gemm_cases();
    return std::vector<CpuGemmCheck>(cases.begin(), cases.end());
  }();
  std::vector<std::string> failures;
  for (const CpuGemmCheck& check : checks) check.run(failures);
  check_every_value<f16>(failures);
  check_every_value<bf16>(failures);
  return failures;
}

}  // namespace isotach::test
