#include "tune/search_matrix.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace isotach::tuning {

void add_scaled(std::span<float> to, float scale, std::span<const float> from) {
  // Terms this small change nothing, and would breed subnormal numbers, which are very slow.
  if (std::abs(scale) < 1e-12F) return;
  float* const sums = to.data();
  const float* const terms = from.data();
  const std::size_t size = to.size();
#pragma omp simd
  for (std::size_t i = 0; i < size; ++i) sums[i] += scale * terms[i];
}

Matrix cholesky(Matrix symmetric, float ridge) {
  Matrix upper = std::move(symmetric);
  for (std::size_t i = 0; i < upper.rows(); ++i) {
    const std::span<float> row = upper[i].subspan(i);
    for (std::size_t k = 0; k < i; ++k) add_scaled(row, -upper[k][i], upper[k].subspan(i));
    row[0] = std::max(row[0], 0.0F) + ridge;  // only rounding can make it negative
    const float scale = 1 / std::sqrt(row[0]);
    for (float& cell : row) cell *= scale;
  }
  return upper;
}

Matrix solve_transposed(const Matrix& upper, Matrix right) {
  for (std::size_t i = 0; i < right.rows(); ++i) {
    for (std::size_t k = 0; k < i; ++k) add_scaled(right[i], -upper[k][i], right[k]);
    const float scale = 1 / upper[i][i];
    for (float& cell : right[i]) cell *= scale;
  }
  return right;
}

Matrix inverse_from_factor(const Matrix& upper, std::size_t size) {
  Matrix identity(size, size);
  for (std::size_t i = 0; i < size; ++i) identity[i][i] = 1;
  const Matrix lower = solve_transposed(upper, std::move(identity));
  Matrix inverse(size, size);
  for (std::size_t i = 0; i < size; ++i)
    for (std::size_t k = i; k < size; ++k)
      add_scaled(inverse[i].first(i + 1), lower[k][i], lower[k]);
  return inverse;
}

}  // namespace isotach::tuning
