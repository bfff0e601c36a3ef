#pragma once

#include "kernels/gemm/cpu/micro_kernels.hpp"
#include "kernels/gemm/problem.hpp"

namespace isotach::kernels::cpu {

/// A matrix of either layout.
template <class T>
struct Matrix {
  Rows<T> stored;
  bool is_transposed = false;  ///< Whether `stored` has its columns for rows.

  Matrix from(u64 row, u64 column) const {
    // NOLINTNEXTLINE(*-suspicious-call-argument)
    return {is_transposed ? stored.from(column, row) : stored.from(row, column), is_transposed};
  }

  /// What `stored` has of so much of the matrix.
  Extent stored_extent(Extent extent) const {
    return is_transposed ? Extent{extent.columns, extent.rows} : extent;
  }
};

/// One product of a batch.
template <class In, class Out>
struct Operands {
  Matrix<const In> a;
  Matrix<const In> b;
  Rows<Out> c;
  Scaling<SumOf<In>> scaling;

  static Operands of(const RowMajorGemm& problem, const RoutineCall& call, u64 matrix) {
    const auto input = [&](const void* buffer, const Strided& layout) -> Matrix<const In> {
      return {{static_cast<const In*>(buffer) + index_of(layout, matrix, 0, 0),
               leading_dimension(layout)},
              !is_row_major(layout)};
    };
    return {input(call.buffers[0], problem.a),
            input(call.buffers[1], problem.b),
            {static_cast<Out*>(call.buffers[2]) + index_of(problem.c, matrix, 0, 0),
             problem.c.row_stride},
            {call.scalars[0].as<SumOf<In>>(), call.scalars[1].as<SumOf<In>>()}};
  }

  /// The product that gives C from that row and column on.
  Operands from(u64 row, u64 column) const {
    return {a.from(row, 0), b.from(0, column), c.from(row, column), scaling};
  }
};

}  // namespace isotach::kernels::cpu
