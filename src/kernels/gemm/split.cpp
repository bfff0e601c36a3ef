#include "kernels/gemm/split.hpp"

#include <algorithm>
#include <bit>
#include <optional>

namespace isotach::kernels {
namespace {

/// The axis along which an operand reaches furthest, if it is too large for one binding.
std::optional<Axis> overlong_axis(const Strided& operand, Axis rows, Axis columns, DType type,
                                  const Limits& limits) {
  // Shaders bind whole words.
  const u64 most_bytes = round_down(most_window_elements(limits, type) * size_of(type), 4);
  if (window_on(0, operand, type).binding.bytes <= most_bytes) return std::nullopt;
  const u64 by_batch = (operand.batch - 1) * operand.batch_stride;
  const u64 by_rows = (operand.rows - 1) * operand.row_stride;
  const u64 by_columns = (operand.columns - 1) * operand.column_stride;
  const u64 furthest = std::max({by_batch, by_rows, by_columns});
  ensure(furthest != 0, "a binding cannot hold one element");
  return by_batch == furthest ? Axis::batch : by_rows == furthest ? rows : columns;
}

std::optional<Axis> axis_to_cut(const RowMajorGemm& problem, const Limits& limits, u64 tile_m,
                                u64 tile_n) {
  if (problem.batch() > limits.groups.z) return Axis::batch;
  if (ceil_div(problem.m(), tile_m) > limits.groups.y) return Axis::m;
  if (ceil_div(problem.n(), tile_n) > limits.groups.x) return Axis::n;
  if (const auto axis = overlong_axis(problem.c, Axis::m, Axis::n, problem.c_type(), limits))
    return axis;
  if (!problem.has_product) return std::nullopt;
  if (const auto axis = overlong_axis(problem.a, Axis::m, Axis::k, problem.type, limits))
    return axis;
  return overlong_axis(problem.b, Axis::k, Axis::n, problem.type, limits);
}

GemmProblem part_of(GemmProblem problem, Axis axis, u64 first, u64 count) {
  switch (axis) {
    case Axis::batch:
      for (Strided* operand : {&problem.a, &problem.b, &problem.c})
        *operand = some_matrices(*operand, first, count);
      break;
    case Axis::m:
      problem.a = some_rows(problem.a, first, count);
      problem.c = some_rows(problem.c, first, count);
      break;
    case Axis::n:
      problem.b = some_columns(problem.b, first, count);
      problem.c = some_columns(problem.c, first, count);
      break;
    case Axis::k:
      problem.a = some_columns(problem.a, first, count);
      problem.b = some_rows(problem.b, first, count);
      break;
  }
  return problem;
}

/// Halves pieces, in order, for as long as `axis_of` names an axis.
template <class AxisOf>
std::vector<GemmPiece> split(const RowMajorGemm& problem, const AxisOf& axis_of) {
  std::vector<GemmPiece> pieces;
  for (std::vector<GemmPiece> pending{{problem}}; !pending.empty();) {
    const GemmPiece piece = pending.back();
    pending.pop_back();
    const std::optional<Axis> axis = axis_of(piece.problem);
    if (!axis) {
      pieces.push_back(piece);
      continue;
    }
    GemmPiece first = piece;
    GemmPiece second = piece;
    const std::array cut = halves(piece.problem, *axis);
    static_cast<GemmProblem&>(first.problem) = cut[0];
    static_cast<GemmProblem&>(second.problem) = cut[1];
    if (axis == Axis::k) second.continues = second.problem.reads_c = true;
    pending.insert(pending.end(), {second, first});
  }
  return pieces;
}

}  // namespace

u64 extent(const GemmProblem& problem, Axis axis) {
  return std::array{problem.batch(), problem.m(), problem.n(),
                    problem.k()}[static_cast<std::size_t>(axis)];
}

std::array<GemmProblem, 2> halves(const GemmProblem& problem, Axis axis) {
  const u64 whole = extent(problem, axis);
  const u64 cut = std::bit_floor(whole * 3 / 4);
  return {part_of(problem, axis, 0, cut), part_of(problem, axis, cut, whole - cut)};
}

std::vector<GemmPiece> split_to_fit(const RowMajorGemm& problem, const Limits& limits, int tile_m,
                                    int tile_n) {
  return split(problem, [&](const RowMajorGemm& part) {
    return axis_to_cut(part, limits, narrow<u64>(tile_m), narrow<u64>(tile_n));
  });
}

std::vector<GemmPiece> split_result(const RowMajorGemm& problem, const Limits& limits,
                                    u64 most_elements) {
  return split(problem, [&](const RowMajorGemm& part) -> std::optional<Axis> {
    if (part.batch() > limits.groups.z) return Axis::batch;
    if (element_count(part.c) <= most_elements)
      return overlong_axis(part.c, Axis::m, Axis::n, part.c_type(), limits);
    return part.batch() > 1 ? Axis::batch : part.m() >= part.n() ? Axis::m : Axis::n;
  });
}

}  // namespace isotach::kernels
