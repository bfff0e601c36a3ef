#include "kernels/gemm/launches.hpp"

#include "kernels/gemm/split.hpp"
#include "kernels/gemm/tiled_kernel.hpp"
#include "kernels/printed.hpp"

namespace isotach::kernels {
namespace {

void append(Step& step, const BoundOperand& operand) {
  step.buffers.push_back(operand.binding);
  for (const u64 value : {operand.offset, operand.leading_dimension, operand.batch_stride})
    step.scalars.push_back(u32_argument(value));
}

Dim3 groups_for(const GemmProblem& problem, int tile_m, int tile_n) {
  return {narrow<u32>(ceil_div(problem.n(), narrow<u64>(tile_n))),
          narrow<u32>(ceil_div(problem.m(), narrow<u64>(tile_m))), narrow<u32>(problem.batch())};
}

Step multiply(const GemmPiece& piece, Dim3 groups, const KernelForLaunch& kernel_for) {
  const RowMajorGemm& problem = piece.problem;
  const GemmLaunch launch{problem,
                          {problem.a_operand, problem.a, problem.type},
                          {problem.b_operand, problem.b, problem.type},
                          {GemmProblem::operand_c, problem.c, problem.type}};
  const ScalarArgument beta =
      piece.continues ? ScalarArgument(real_scalar(problem.type, 1)) : GemmProblem::beta;
  Step step{.work = kernel_for(launch),
            .groups = groups,
            .scalars = {u32_argument(problem.m()), u32_argument(problem.n()),
                        u32_argument(problem.k()), GemmProblem::alpha, beta}};
  for (const BoundOperand* operand : {&launch.a, &launch.b, &launch.c}) append(step, *operand);
  return step;
}

Step scale(const Target& target, const GemmProblem& problem, Dim3 groups) {
  Step step{.work = printed(ScaleKernel{problem.type, problem.reads_c}, target),
            .groups = groups,
            .scalars = {u32_argument(problem.m()), u32_argument(problem.n()), GemmProblem::beta}};
  append(step, {GemmProblem::operand_c, problem.c, problem.type});
  return step;
}

}  // namespace

BoundOperand::BoundOperand(int operand, const Strided& layout, DType type) {
  const Strided rows = as_row_major(layout);
  const Window window = window_on(operand, layout, type);
  binding = window.binding;
  row_length = rows.columns;
  offset = window.offset;
  // A stride that is never taken may be anything: too large for 32 bits, or odd.
  leading_dimension = rows.rows == 1 ? 0 : rows.row_stride;
  batch_stride = rows.batch == 1 ? 0 : rows.batch_stride;
}

Plan plan_launches(const Target& target, const GemmProblem& problem, int tile_m, int tile_n,
                   const KernelForLaunch& kernel_for) {
  Plan plan;
  if (element_count(problem.c) == 0) return plan;
  const int rows = problem.has_product ? tile_m : ScaleKernel::rows;
  const int columns = problem.has_product ? tile_n : ScaleKernel::columns;
  for (const GemmPiece& piece : split_to_fit(RowMajorGemm(problem), target.limits, rows, columns)) {
    const Dim3 groups = groups_for(piece.problem, rows, columns);
    plan.steps.push_back(problem.has_product ? multiply(piece, groups, kernel_for)
                                             : scale(target, piece.problem, groups));
  }
  return plan;
}

}  // namespace isotach::kernels
