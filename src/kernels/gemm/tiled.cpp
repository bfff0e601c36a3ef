// Plans the tiled GEMM: picks each operand's vector width, and fills in the launches.

#include <algorithm>

#include "kernels/gemm/split.hpp"
#include "kernels/gemm/tiled_kernel.hpp"
#include "kernels/gemm/variants.hpp"
#include "kernels/printed.hpp"

namespace isotach::kernels {
namespace {

/// An operand as the kernel takes it: rows that are contiguous, within a binding.
struct Arguments {
  Binding binding;
  u64 row_length;
  u64 offset;
  u64 leading_dimension;
  u64 batch_stride;

  Arguments(int operand, const Strided& layout, DType type) {
    const Strided rows = as_row_major(layout);
    const Window window = window_on(operand, layout, type);
    binding = window.binding;
    row_length = rows.columns;
    offset = window.offset;
    // A stride that is never taken may be anything: too large for 32 bits, or odd.
    leading_dimension = rows.rows == 1 ? 0 : rows.row_stride;
    batch_stride = rows.batch == 1 ? 0 : rows.batch_stride;
  }

  /// Whether every row starts and ends on a whole vector.
  bool is_aligned(int lanes) const {
    return (row_length | offset | leading_dimension | batch_stride) % static_cast<u64>(lanes) == 0;
  }

  void append_to(Step& step) const {
    step.buffers.push_back(binding);
    for (const u64 value : {offset, leading_dimension, batch_stride})
      step.scalars.push_back(u32_argument(value));
  }
};

Storage storage_of(const Arguments& operand, bool along_k, int tile_lines, const Tiling& tiling) {
  if (!along_k) return {false, operand.is_aligned(quad) ? quad : 1};
  // Every thread loads four lines at once, so a small tile has no room for wide loads.
  int lanes = std::min(tiling.k_lanes, tile_lines / quad * tiling.block_k / tiling.threads());
  if (!operand.is_aligned(lanes)) lanes = 1;
  return {true, lanes};
}

Dim3 groups_for(const GemmProblem& problem, int tile_m, int tile_n) {
  return {narrow<u32>(ceil_div(problem.n(), narrow<u64>(tile_n))),
          narrow<u32>(ceil_div(problem.m(), narrow<u64>(tile_m))), narrow<u32>(problem.batch())};
}

Step multiply(const Target& target, const GemmPiece& piece, const Tiling& tiling) {
  const RowMajorGemm& problem = piece.problem;
  const Arguments a(problem.a_operand, problem.a, problem.type);
  const Arguments b(problem.b_operand, problem.b, problem.type);
  const Arguments c(GemmProblem::operand_c, problem.c, problem.type);
  TiledKernel kernel{.type = problem.type,
                     .tiling = tiling,
                     .a = storage_of(a, is_row_major(problem.a), tiling.block_m, tiling),
                     .b = storage_of(b, !is_row_major(problem.b), tiling.block_n, tiling),
                     .reads_c = problem.reads_c};
  if (c.is_aligned(quad) && !kernel.b.is_spread()) kernel.c_lanes = quad;

  const ScalarArgument beta =
      piece.continues ? ScalarArgument(real_scalar(problem.type, 1)) : GemmProblem::beta;
  Step step{.work = printed(kernel, target),
            .groups = groups_for(problem, tiling.block_m, tiling.block_n),
            .scalars = {u32_argument(problem.m()), u32_argument(problem.n()),
                        u32_argument(problem.k()), GemmProblem::alpha, beta}};
  for (const Arguments* operand : {&a, &b, &c}) operand->append_to(step);
  return step;
}

Step scale(const Target& target, const GemmProblem& problem) {
  Step step{.work = printed(ScaleKernel{problem.type, problem.reads_c}, target),
            .groups = groups_for(problem, ScaleKernel::rows, ScaleKernel::columns),
            .scalars = {u32_argument(problem.m()), u32_argument(problem.n()), GemmProblem::beta}};
  Arguments(GemmProblem::operand_c, problem.c, problem.type).append_to(step);
  return step;
}

class TiledGemm final : public GemmVariant {
 public:
  std::string_view name() const override { return "tiled"; }
  Space space() const override { return tiling_space(); }

  Config default_config(const Target& target, const GemmProblem& problem) const override {
    return to_config(default_tiling(target, RowMajorGemm(problem)));
  }

  std::optional<std::string> check(const Target& target, const GemmProblem& problem,
                                   const Config& config) const override {
    return check_tiling(target, problem.type, to_tiling(config));
  }

  bool is_worth_trying(const Target& target, const GemmProblem& problem,
                       const Config& config) const override {
    return is_promising(target, RowMajorGemm(problem), to_tiling(config));
  }

  Plan build(const Target& target, const GemmProblem& problem,
             const Config& config) const override {
    Plan plan;
    if (element_count(problem.c) == 0) return plan;
    const Tiling tiling = to_tiling(config);
    const int tile_m = problem.has_product ? tiling.block_m : ScaleKernel::rows;
    const int tile_n = problem.has_product ? tiling.block_n : ScaleKernel::columns;
    for (const GemmPiece& piece :
         split_to_fit(RowMajorGemm(problem), target.limits, tile_m, tile_n)) {
      plan.steps.push_back(problem.has_product ? multiply(target, piece, tiling)
                                               : scale(target, piece.problem));
    }
    return plan;
  }
};

}  // namespace

const GemmVariant& tiled_gemm() {
  static const TiledGemm variant;
  return variant;
}

}  // namespace isotach::kernels
