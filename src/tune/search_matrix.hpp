#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace isotach::tuning {

/// Just the linear algebra that the search's model needs. All of it works along rows, which
/// vectorises without reordering any sum.
class Matrix {
 public:
  Matrix(std::size_t rows, std::size_t columns)
      : rows_(rows), columns_(columns), cells_(rows * columns) {}

  std::size_t rows() const { return rows_; }
  std::size_t columns() const { return columns_; }

  std::span<float> operator[](std::size_t row) {
    return std::span(cells_).subspan(row * columns_, columns_);
  }
  std::span<const float> operator[](std::size_t row) const {
    return std::span(cells_).subspan(row * columns_, columns_);
  }

 private:
  std::size_t rows_;
  std::size_t columns_;
  std::vector<float> cells_;
};

/// `to += scale * from`, over the length of `to`.
void add_scaled(std::span<float> to, float scale, std::span<const float> from);

/// The upper triangle U for which U'U is `symmetric` with `ridge` added to its diagonal.
Matrix cholesky(Matrix symmetric, float ridge);

/// X for which U'X is `right`. If that has fewer rows than U, it is U's leading block that counts.
Matrix solve_transposed(const Matrix& upper, Matrix right);

/// The lower triangle of the inverse of U'U's leading block.
Matrix inverse_from_factor(const Matrix& upper, std::size_t size);

}  // namespace isotach::tuning
