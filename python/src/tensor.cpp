#include "tensor.hpp"

#include <algorithm>
#include <bit>

#include <fmt/format.h>

namespace isotach::python {
namespace {

/// The distance in elements between lines that each run along `inner`, if they are BLAS's kind.
std::optional<u64> pitch_of(Axis outer, Axis inner, i64 size) {
  if (inner.extent > 1 && inner.stride != size) return std::nullopt;
  if (outer.extent == 1) return inner.extent;
  if (outer.stride < static_cast<i64>(inner.extent) * size) return std::nullopt;
  return static_cast<u64>(outer.stride / size);
}

}  // namespace

std::vector<u64> Tensor::shape() const {
  std::vector<u64> extents(axes.size());
  std::ranges::transform(axes, extents.begin(), &Axis::extent);
  return extents;
}

bool Tensor::is_empty() const { return std::ranges::count(axes, 0U, &Axis::extent) != 0; }

std::string Tensor::device() const { return gpu ? fmt::format("cuda:{}", *gpu) : "cpu"; }

u64 Matrices::packed_bytes() const {
  return saturating_multiply(element_count(packed(batch.extent, rows.extent, columns.extent)),
                             size_of(type));
}

Matrices Matrices::packed_at(std::byte* memory) const {
  const Axis along{columns.extent, size_of(type)};
  const Axis down{rows.extent, along.offset_of(along.extent)};
  return {memory, type, {batch.extent, down.offset_of(down.extent)}, down, along};
}

std::optional<Strided> Matrices::layout() const {
  Strided found = packed(batch.extent, rows.extent, columns.extent);
  if (element_count(found) == 0) return found;
  const i64 size = size_of(type);
  if (std::bit_cast<std::uintptr_t>(data) % size_of(type) != 0) return std::nullopt;
  if (batch.extent > 1) {
    if (batch.stride < 0) return std::nullopt;
    found.batch_stride = static_cast<u64>(batch.stride / size);
  }
  if (const auto row_pitch = pitch_of(rows, columns, size)) {
    found.row_stride = *row_pitch;
  } else if (const auto column_pitch = pitch_of(columns, rows, size)) {
    found.row_stride = 1;
    found.column_stride = *column_pitch;
  } else {
    return std::nullopt;
  }
  return found;
}

View Matrices::without_memory() const {
  const std::optional<Strided> found = layout();
  if (!found) internal_error("matrices that needed packing were not packed");
  return {.type = type, .rank = batch.extent == 1 ? 2 : 3, .layout = *found};
}

View Matrices::borrowed_on(const std::shared_ptr<Context>& context) const {
  View view = without_memory();
  void* const memory = element_count(view.layout) == 0 ? nullptr : data;
  return borrowed(context, {Foreign::address, memory}, std::move(view));
}

View Matrices::within(std::shared_ptr<Buffer> all_memory) const {
  View view = without_memory();
  view.buffer = std::move(all_memory);
  if (element_count(view.layout) != 0)
    view.layout.offset = std::bit_cast<std::uintptr_t>(data) / size_of(type);
  return view;
}

}  // namespace isotach::python
