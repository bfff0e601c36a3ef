#pragma once

#include <algorithm>
#include <type_traits>
#include <vector>

#include "kernels/gemm/problem.hpp"
#include "measure/random.hpp"

namespace isotach {

/// A type in which sums of products of T are as good as exact.
template <class T>
using Wide = std::conditional_t<std::is_same_v<T, f64>, long double, double>;

/// Runs of neighbouring rows, or of columns, each of which is taken as their weighted sum.
struct Bands {
  std::vector<u64> starts;
  u64 width = 1;
  std::vector<double> weights{};  ///< Of every row. Empty if the width is 1.

  u64 end(std::size_t band) const {
    return width == 1 ? starts[band] + 1 : std::min<u64>(starts[band] + width, weights.size());
  }
  double weight(u64 row) const { return width == 1 ? 1 : weights[row]; }
};

/// The blocks of C where some bands of rows cross some bands of columns, in some matrices.
struct Grid {
  struct Place {
    std::size_t matrix;
    std::size_t row;
    std::size_t column;
  };

  std::vector<u64> matrices;
  Bands rows;
  Bands columns;

  std::size_t size() const { return matrices.size() * rows.starts.size() * columns.starts.size(); }

  /// Where a block is in each of the three lists.
  Place place(std::size_t block) const {
    const std::size_t line = block / columns.starts.size();
    return {line / rows.starts.size(), line % rows.starts.size(), block % columns.starts.size()};
  }
};

/// The true weighted sum of each block of a grid, for operands of RandomValues. A block costs no
/// more than one element, since (u' A) (B v) is u' C v. The operands are made as they are needed,
/// so their size and layout do not matter.
template <class T>
class GridProduct {
 public:
  /// Of the terms from `first_term` on.
  GridProduct(const GemmProblem& problem, RandomValues<T> a, RandomValues<T> b, Grid grid,
              u64 first_term = 0)
      : grid_(std::move(grid)), sums_(grid_.size()) {
    const std::size_t row_count = grid_.matrices.size() * grid_.rows.starts.size();
    const std::size_t column_count = grid_.matrices.size() * grid_.columns.starts.size();
    const u64 depth = std::clamp<u64>(panel_elements / (row_count + column_count), 16, 4096);
    row_squares_.resize(row_count);
    column_squares_.resize(column_count);
    std::vector<Wide<T>> rows(row_count * std::min(depth, problem.k()));
    std::vector<Wide<T>> columns(column_count * std::min(depth, problem.k()));
    for (u64 term = first_term; term < problem.k(); term += depth) {
      const u64 count = std::min(depth, problem.k() - term);
      gather(a, some_columns(problem.a, term, count), grid_.rows, rows, row_squares_);
      gather(b, some_columns(transposed(problem.b), term, count), grid_.columns, columns,
             column_squares_);
      multiply(rows, columns, count);
    }
  }

  const Grid& grid() const { return grid_; }
  Wide<T> sum(std::size_t block) const { return sums_[block]; }

  /// For one element, |its row of A|^2 |its column of B|^2. For a block, the sum of those, each
  /// times its weight squared.
  double squared_norms(const Grid::Place& at) const {
    return row_squares_[at.matrix * grid_.rows.starts.size() + at.row] *
           column_squares_[at.matrix * grid_.columns.starts.size() + at.column];
  }

 private:
  static constexpr u64 panel_elements = u64{1} << 18U;  ///< So that both stay in a cache.
  static constexpr u64 worth_threads = u64{1} << 16U;

  /// Fills `panel` with a line for each band of `layout`'s rows, and adds to its squares.
  void gather(RandomValues<T> values, const Strided& layout, const Bands& bands,
              std::vector<Wide<T>>& panel, std::vector<double>& squares) const {
#pragma omp parallel for if (panel.size() * bands.width > worth_threads)
    for (std::size_t line = 0; line < squares.size(); ++line) {
      const u64 matrix = grid_.matrices[line / bands.starts.size()];
      const std::size_t band = line % bands.starts.size();
      Wide<T>* sums = &panel[line * layout.columns];
      std::fill_n(sums, layout.columns, 0);
      double square = 0;
      for (u64 row = bands.starts[band]; row < bands.end(band); ++row) {
        const Wide<T> weight = bands.weight(row);
        const u64 first = index_of(layout, matrix, row, 0);
        for (u64 p = 0; p < layout.columns; ++p) {
          const Wide<T> term = weight * widened(values[first + p * layout.column_stride]);
          sums[p] += term;
          square += static_cast<double>(term * term);
        }
      }
      squares[line] += square;
    }
  }

  void multiply(const std::vector<Wide<T>>& rows, const std::vector<Wide<T>>& columns, u64 depth) {
    const std::size_t across = grid_.columns.starts.size();
#pragma omp parallel for collapse(2) if (sums_.size() * depth > worth_threads)
    for (std::size_t row = 0; row < row_squares_.size(); ++row) {
      for (std::size_t column = 0; column < across; ++column) {
        const Wide<T>* x = &rows[row * depth];
        const Wide<T>* y = &columns[(row / grid_.rows.starts.size() * across + column) * depth];
        Wide<T> sum = 0;
#pragma omp simd reduction(+ : sum)
        for (u64 p = 0; p < depth; ++p) sum += x[p] * y[p];
        sums_[row * across + column] += sum;
      }
    }
  }

  Grid grid_;
  std::vector<Wide<T>> sums_;
  std::vector<double> row_squares_;
  std::vector<double> column_squares_;
};

}  // namespace isotach
