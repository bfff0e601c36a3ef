#include "runtime/strided.hpp"

#include <algorithm>
#include <utility>

namespace isotach {
namespace {

/// Of `count` runs of `length` elements that start `stride` apart from `origin`, the first that
/// ends after `position`. It is `count` if none does.
u64 first_run_past(u64 position, u64 origin, u64 stride, u64 length, u64 count) {
  if (origin + length > position) return 0;
  return stride == 0 ? count : std::min(count, (position - origin - length) / stride + 1);
}

/// Whether a row-major layout has an element in [begin, end).
bool touches(const Strided& layout, u64 begin, u64 end) {
  const u64 matrix_span = span_of(some_matrices(layout, 0, 1));
  const u64 matrices = layout.batch_stride == 0 ? 1 : layout.batch;
  for (u64 matrix =
           first_run_past(begin, layout.offset, layout.batch_stride, matrix_span, matrices);
       matrix < matrices && index_of(layout, matrix, 0, 0) < end; ++matrix) {
    const u64 row = first_run_past(begin, index_of(layout, matrix, 0, 0), layout.row_stride,
                                   layout.columns, layout.rows);
    if (row < layout.rows && index_of(layout, matrix, row, 0) < end) return true;
  }
  return false;
}

}  // namespace

Strided packed(u64 batch, u64 rows, u64 columns, bool row_major) {
  if (!row_major) return transposed(packed(batch, columns, rows));  // NOLINT(*-suspicious-call-*)
  return {.batch = batch,
          .rows = rows,
          .columns = columns,
          .batch_stride = saturating_multiply(rows, columns),
          .row_stride = columns};
}

u64 element_count(const Strided& layout) {
  return saturating_multiply(layout.batch, saturating_multiply(layout.rows, layout.columns));
}

u64 span_of(const Strided& layout) {
  if (element_count(layout) == 0) return 0;
  u64 span = 1;
  for (const auto& [extent, stride] : {std::pair{layout.batch, layout.batch_stride},
                                       {layout.rows, layout.row_stride},
                                       {layout.columns, layout.column_stride}}) {
    span = saturating_add(span, saturating_multiply(extent - 1, stride));
  }
  return span;
}

bool is_contiguous(const Strided& layout) {
  return element_count(layout) == 0 ||
         ((layout.columns == 1 || layout.column_stride == 1) &&
          (layout.rows == 1 || layout.row_stride == layout.columns) &&
          (layout.batch == 1 || layout.batch_stride == layout.rows * layout.columns));
}

Strided transposed(Strided layout) {
  std::swap(layout.rows, layout.columns);
  std::swap(layout.row_stride, layout.column_stride);
  return layout;
}

Strided as_row_major(const Strided& layout) {
  return is_row_major(layout) ? layout : transposed(layout);
}

Strided some_matrices(Strided layout, u64 first, u64 count) {
  layout.offset += first * layout.batch_stride;
  layout.batch = count;
  return layout;
}

Strided some_rows(Strided layout, u64 first, u64 count) {
  layout.offset += first * layout.row_stride;
  layout.rows = count;
  return layout;
}

Strided some_columns(Strided layout, u64 first, u64 count) {
  return transposed(some_rows(transposed(layout), first, count));
}

bool share_elements(const Strided& first, const Strided& second) {
  if (element_count(first) == 0 || element_count(second) == 0 ||
      first.offset + span_of(first) <= second.offset ||
      second.offset + span_of(second) <= first.offset) {
    return false;
  }
  const Strided runs = as_row_major(first);
  const Strided other = as_row_major(second);
  for (u64 matrix = 0; matrix < (runs.batch_stride == 0 ? 1 : runs.batch); ++matrix) {
    for (u64 row = 0; row < runs.rows; ++row) {
      const u64 begin = index_of(runs, matrix, row, 0);
      if (touches(other, begin, begin + runs.columns)) return true;
    }
  }
  return false;
}

bool overlaps_itself(const Strided& layout) {
  // Any two matrices lie to each other as the first does to one of the rest.
  return layout.batch > 1 &&
         share_elements(some_matrices(layout, 0, 1), some_matrices(layout, 1, layout.batch - 1));
}

}  // namespace isotach
