// The views of an Array.

#include <fmt/format.h>

#include <isotach/array.hpp>

#include "runtime/view.hpp"

namespace isotach::detail {
namespace {

[[noreturn]] void refuse(std::string_view operation, const View& view, std::string_view problem,
                         std::string_view remedy) {
  throw Error(ErrorKind::invalid_argument,
              fmt::format("{} of a {} array: {}", operation, shape_text(view), problem), remedy);
}

void require_matrices(std::string_view operation, const View& view) {
  if (view.rank < 2) refuse(operation, view, "it is a vector", "view it as a matrix first");
}

void require_contiguous(std::string_view operation, const View& view) {
  if (is_contiguous(view.layout)) return;
  refuse(operation, view, "it is transposed or has gaps",
         "start from the array that it is a view of");
}

}  // namespace

Shape shape_of(const View& view) {
  const Strided& layout = view.layout;
  if (view.rank == 1) return {layout.columns};
  if (view.rank == 2) return {layout.rows, layout.columns};
  return {layout.batch, layout.rows, layout.columns};
}

u64 count_of(const View& view) { return element_count(view.layout); }

View transposed_view(const View& view) {
  require_matrices("transposed", view);
  return {view.buffer, view.type, view.rank, transposed(view.layout)};
}

View block_view(const View& view, u64 row, u64 column, u64 rows, u64 columns) {
  require_matrices("block", view);
  if (saturating_add(row, rows) > view.layout.rows ||
      saturating_add(column, columns) > view.layout.columns) {
    refuse(
        "block", view,
        fmt::format("{}x{} at row {}, column {} reaches past its edge", rows, columns, row, column),
        "take a smaller block");
  }
  return {view.buffer, view.type, view.rank,
          some_columns(some_rows(view.layout, row, rows), column, columns)};
}

View slice_view(const View& view, u64 first, u64 count) {
  require_contiguous("slice", view);
  if (saturating_add(first, count) > count_of(view)) {
    refuse("slice", view, fmt::format("{} elements from {} reach past its end", count, first),
           "take fewer");
  }
  return {view.buffer, view.type, 1, {.columns = count, .offset = view.layout.offset + first}};
}

View matrix_view(const View& view, const MatrixLayout& wanted) {
  require_contiguous("matrix", view);
  // Laid out as if row-major, and transposed at the end if it is not.
  const bool row_major = wanted.layout == Layout::row_major;
  Strided layout{.batch = wanted.batch.value_or(1),
                 .rows = row_major ? wanted.rows : wanted.columns,
                 .columns = row_major ? wanted.columns : wanted.rows};
  layout.row_stride = wanted.leading_dimension.value_or(layout.columns);
  layout.batch_stride =
      wanted.batch_stride.value_or(saturating_multiply(layout.rows, layout.row_stride));
  if (layout.row_stride < layout.columns) {
    refuse("matrix", view,
           fmt::format("the leading dimension is {}, but a {} of a {}x{} matrix has {} elements",
                       layout.row_stride, row_major ? "row" : "column", wanted.rows, wanted.columns,
                       layout.columns),
           fmt::format("make it at least {}", layout.columns));
  }

  const u64 needed = saturating_add(wanted.offset, span_of(layout));
  if (needed > count_of(view) || element_count(layout) == overflowed) {
    refuse("matrix", view,
           fmt::format("{} of {}x{} at offset {}, leading dimension {} and batch stride {} {}",
                       layout.batch, wanted.rows, wanted.columns, wanted.offset, layout.row_stride,
                       layout.batch_stride,
                       needed > count_of(view) && needed != overflowed
                           ? fmt::format("needs {} elements", needed)
                           : "overflows 64 bits"),
           "use a larger array or a smaller view");
  }
  layout.offset = view.layout.offset + wanted.offset;
  return {view.buffer, view.type, wanted.batch ? 3 : 2, row_major ? layout : transposed(layout)};
}

}  // namespace isotach::detail
