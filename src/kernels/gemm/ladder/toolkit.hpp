#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include <fmt/format.h>

#include <isotach/lang/macros.hpp>

#include "kernels/gemm/ladder/tiles.hpp"
#include "kernels/gemm/tiling.hpp"

// What the rungs are written with. It holds all that they have in common (strides, edges, alpha and
// beta), so that a rung shows only its idea. Plain C++ here runs while tracing, and costs nothing.
namespace isotach::kernels::ladder {

using namespace lang;

template <Real T>
using Quad = Vec<T, quad>;

/// What is known of a matrix when the kernel is printed.
struct Form {
  bool is_row_major = true;
  bool is_ragged = true;  ///< Whether some tile reaches past its edge.
  int lanes = 1;          ///< 4 if it is row-major and its rows are whole, aligned quads.

  friend auto operator<=>(const Form&, const Form&) = default;
};

/// One matrix of the batch. `Memory` is an In or InOut of `form.lanes` elements at a time.
template <Real T, class Memory>
struct Matrix {
  Form form;
  Memory memory;
  Val<u32> rows;
  Val<u32> columns;
  Val<u32> start;   ///< In vectors, as is the next.
  Val<u32> stride;  ///< From row to row, or from column to column if it is column-major.

  Val<u32> index(const Val<u32>& row, const Val<u32>& column) const {
    return form.is_row_major ? start + row * stride + column / form.lanes
                             : start + column * stride + row;
  }

  Val<bool> has(const Val<u32>& row, const Val<u32>& column) const {
    return row < rows && column < columns;
  }

  /// The part of it that has this element, which must exist, as its first.
  Matrix from(const Val<u32>& row, const Val<u32>& column) const {
    // No index reaches 2^31. A compiler that knows so can add small offsets to the address itself,
    // where it would otherwise have to let each index wrap at 32 bits.
    LET(corner) = index(row, column) % (1U << 31U);
    return {form, memory, rows - row, columns - column, corner, stride};
  }

  /// An element, or past the edge a zero, which adds nothing to a sum.
  Val<T> operator()(const Val<u32>& row, const Val<u32>& column) const {
    return load(row, column)[0];
  }

  /// The `q`-th four elements of a row. It is one load where the matrix allows that.
  Val<Quad<T>> quad_at(const Val<u32>& row, const Val<u32>& q) const {
    if (form.lanes == quad) {
      LET(four) = load(row, q * quad);
      return pack(four[0], four[1], four[2], four[3]);
    }
    const auto lane = [&](int i) { return (*this)(row, q * quad + i); };
    const std::array four{lane(0), lane(1), lane(2), lane(3)};
    return pack(four[0], four[1], four[2], four[3]);
  }

  Val<Vec<T>> load(const Val<u32>& row, const Val<u32>& column) const {
    if (!form.is_ragged) return memory[index(row, column)];
    // With no branch, the loads of a tile are all under way before the first is waited for.
    LET(inside) = has(row, column);
    return select(inside, memory[select(inside, index(row, column), 0)], T{0});
  }
};

/// C = alpha A B + beta C, where A is m x k, B is k x n, and C is m x n and row-major.
template <Real T>
struct Gemm {
  Val<u32> m;
  Val<u32> n;
  Val<u32> k;
  Val<T> alpha;
  Val<T> beta;
  Matrix<T, In<Vec<T>>> a;
  Matrix<T, In<Vec<T>>> b;
  Matrix<T, InOut<Vec<T>>> c;
  bool reads_c = false;  ///< With a beta of 0, C may hold NaN.

  /// Finishes an element of C, given its element of A B. Past the edge it does nothing.
  void store(const Val<u32>& row, const Val<u32>& column, const Val<T>& sum) const {
    finish(row, column, splat(sum, 1));
  }

  /// The same for four neighbours in a row, with one store where C allows that.
  void store_quad(const Val<u32>& row, const Val<u32>& column, const Val<Quad<T>>& sums) const {
    for (int first = 0; first < quad; first += c.form.lanes)
      finish(row, column + first, pack(c.form.lanes, [&](int i) { return sums[first + i]; }));
  }

  void finish(const Val<u32>& row, const Val<u32>& column, const Val<Vec<T>>& sums) const {
    const auto update = [&] {
      LET(at) = c.index(row, column);
      c.memory[at] = reads_c ? fma(beta, c.memory[at], alpha * sums) : alpha * sums;
    };
    if (!c.form.is_ragged) return update();
    IF (c.has(row, column)) update();
  }
};

/// A group of `x` by `y` threads, which can do a job together.
class Group {
 public:
  Group(int x, int y) : threads_(x * y), rank_(let("rank", thread_y() * x + thread_x())) {
    group_size(x, y);
  }

  /// Has some thread call `visit(row, column)` for each place of a tile. Neighbouring threads take
  /// neighbouring columns, so their loads coalesce.
  template <class Visit>
  void share_out(int rows, int columns, const Visit& visit) const {
    for (int skip = 0; skip < rows; skip += threads_ / columns)
      visit(rank_ / columns + skip, rank_ % columns);
  }

 private:
  int threads_;
  Val<u32> rank_;
};

/// What a thread reads of a tile at one k, kept in registers.
template <Real T>
class Fragment {
 public:
  /// From `read(0)` to `read(count - 1)`, which are all elements or all quads.
  template <class Read>
  Fragment(const char* name, int count, const Read& read) {
    for (int i = 0; i < count; ++i) append(let(fmt::format("{}{}", name, i), read(i)));
  }

  const Val<T>& operator[](int i) const { return elements_[narrow<std::size_t>(i)]; }

 private:
  void append(const Val<T>& element) { elements_.push_back(element); }
  void append(const Val<Quad<T>>& four) {
    for (int i = 0; i < quad; ++i) append(four[i]);
  }

  std::vector<Val<T>> elements_;
};

/// A thread's sums, which start at 0. Each is a variable of its own, and so a register.
template <Real T>
class SumTile {
 public:
  SumTile(int rows, int columns) : rows_(rows), columns_(columns) {
    for (int i = 0; i < rows; ++i) {
      for (int j = 0; j < columns; ++j) sums_.emplace_back(fmt::format("sum{}_{}", i, j), T{0});
    }
  }

  Var<T>& operator()(int i, int j) { return sums_[narrow<std::size_t>(i * columns_ + j)]; }

  /// The `q`-th four sums of row `i`.
  Val<Quad<T>> quad_at(int i, int q) {
    const auto sum = [&](int lane) -> Val<T> { return (*this)(i, q * quad + lane); };
    const std::array four{sum(0), sum(1), sum(2), sum(3)};
    return pack(four[0], four[1], four[2], four[3]);
  }

  void add_outer_product(const Fragment<T>& a, const Fragment<T>& b) {
    for (int i = 0; i < rows_; ++i) {
      for (int j = 0; j < columns_; ++j) (*this)(i, j) = fma(a[i], b[j], (*this)(i, j));
    }
  }

 private:
  int rows_;
  int columns_;
  std::vector<Var<T>> sums_;
};

}  // namespace isotach::kernels::ladder
