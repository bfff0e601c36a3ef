#pragma once

#include <isotach/detail/view.hpp>

#include "base/arithmetic.hpp"

namespace isotach {

using detail::Strided;

/// Matrices one after another with no gaps.
Strided packed(u64 batch, u64 rows, u64 columns, bool row_major = true);

/// These two saturate: see `overflowed`.
u64 element_count(const Strided& layout);
/// The distance from the first element to just past the last.
u64 span_of(const Strided& layout);

constexpr u64 index_of(const Strided& layout, u64 matrix, u64 row, u64 column) {
  return layout.offset + matrix * layout.batch_stride + row * layout.row_stride +
         column * layout.column_stride;
}

constexpr bool is_row_major(const Strided& layout) { return layout.column_stride == 1; }

/// BLAS's name for the stride that is not 1.
constexpr u64 leading_dimension(const Strided& layout) {
  return is_row_major(layout) ? layout.row_stride : layout.column_stride;
}

/// Whether the elements follow each other in row-major order with no gaps.
bool is_contiguous(const Strided& layout);

Strided transposed(Strided layout);

/// `layout`, or its transpose if that is the one whose rows are contiguous.
Strided as_row_major(const Strided& layout);

/// `count` of the matrices, rows or columns, starting at `first`.
Strided some_matrices(Strided layout, u64 first, u64 count);
Strided some_rows(Strided layout, u64 first, u64 count);
Strided some_columns(Strided layout, u64 first, u64 count);

/// Whether two layouts in one buffer have an element in common. Interleaving does not count, so
/// the blocks of one matrix are apart.
bool share_elements(const Strided& first, const Strided& second);

/// Whether two matrices of one batch have an element in common.
bool overlaps_itself(const Strided& layout);

}  // namespace isotach
