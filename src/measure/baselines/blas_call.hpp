#pragma once

#include <algorithm>
#include <climits>

#include <fmt/format.h>

#include "kernels/gemm/problem.hpp"

// What the baselines that follow BLAS's conventions share.
namespace isotach::baselines {

/// A problem as the reference BLAS takes it: column-major, with 32-bit sizes. A row-major
/// C = A B is the column-major C' = B' A', so `first` is B.
struct BlasCall {
  struct Matrix {
    bool transposed;
    int leading_dimension;
    long long stride;  // NOLINT(google-runtime-int): cuBLAS's type
    u64 offset;
  };

  explicit BlasCall(const RowMajorGemm& problem)
      : m(fit(problem.n())),
        n(fit(problem.m())),
        k(fit(problem.k())),
        batch(fit(problem.batch())),
        first(matrix(problem.b)),
        second(matrix(problem.a)),
        result(matrix(problem.c)) {}

  static int fit(u64 size) {
    if (size <= INT_MAX) return static_cast<int>(size);
    throw Error(ErrorKind::unsupported, fmt::format("{} is beyond BLAS's 32-bit sizes", size),
                "use a smaller shape");
  }

  static Matrix matrix(const Strided& layout) {
    // With one row the stride is never taken, but BLAS still wants it to be a row long.
    const Strided rows = as_row_major(layout);
    return {!is_row_major(layout), fit(std::max({rows.row_stride, rows.columns, u64{1}})),
            static_cast<std::int64_t>(layout.batch_stride), layout.offset};
  }

  int m;
  int n;
  int k;
  int batch;
  Matrix first;
  Matrix second;
  Matrix result;
};

inline constexpr int cblas_column_major = 102;

inline int cblas_operation(const BlasCall::Matrix& matrix) { return matrix.transposed ? 112 : 111; }

/// A plan of one step, whose buffers are BlasCall's first, second and result.
inline Plan plan_of(const RowMajorGemm& problem, const Routine& routine) {
  return {{{.work = routine,
            .buffers = {whole_binding(problem.b_operand, problem.b, problem.type),
                        whole_binding(problem.a_operand, problem.a, problem.type),
                        whole_binding(GemmProblem::operand_c, problem.c, problem.c_type())},
            .scalars = {GemmProblem::alpha, GemmProblem::beta}}}};
}

/// For a library that has only f32 and f64.
inline void require_real(std::string_view library, DType type) {
  if (is_real(type)) return;
  throw Error(ErrorKind::unsupported,
              fmt::format("{} has no GEMM for {} with sums in f32", library, name_of(type)),
              "use f32 or f64 to compare with it");
}

}  // namespace isotach::baselines
