#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/gemm/problem.hpp"
#include "measure/random.hpp"

// How far a right product of random operands may be from the true one.
namespace isotach {

/// The most that an element's sum may be off, as a share of |its row of A| |its column of B|. An
/// element is typically 1 / sqrt(k) of that.
inline double sum_tolerance(const GemmProblem& problem) {
  const double rounding = problem.type == DType::f64 ? unit_roundoff<f64> : unit_roundoff<f32>;
  const double root_k = std::sqrt(static_cast<double>(problem.k()));
  const bool is_tf32 = problem.precision == Precision::tf32;

  // A rounded sum in any order has a standard error of at most 0.4 roundings.
  double tolerance = 16 * rounding;
  // Tensor cores truncate, so their errors add up where rounded ones cancel: to about a twentieth
  // of this. `split` promises to keep clear of that.
  if (is_half(problem.type) || is_tf32) tolerance += rounding * root_k;
  // tf32 cuts each operand to 11 bits, which typically costs an element 2^-10 of its size or less.
  if (is_tf32) tolerance += 12 * 0x1p-10 / root_k;
  return tolerance;
}

/// The most that rounding a sum to `value` can have changed it: half of its last place. It is 0
/// where C is as wide as the sums, whose tolerance covers it.
template <class T>
double rounding_tolerance(T value) {
  if constexpr (Half<T>) {
    const double binade = std::bit_cast<f32>(std::bit_cast<u32>(widened(value)) & 0x7F800000U);
    return std::same_as<T, bf16> ? binade * 0x1p-8 : std::max(binade * 0x1p-11, 0x1p-25);
  } else {
    return 0;
  }
}

}  // namespace isotach
