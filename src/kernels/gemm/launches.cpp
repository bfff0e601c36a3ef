#include "kernels/gemm/launches.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"
#include "kernels/gemm/result_kernels.hpp"
#include "kernels/gemm/split.hpp"
#include "kernels/printed.hpp"

namespace isotach::kernels {
namespace {

/// Slices start on a whole tile of any kernel, and so keep their operands' alignment.
constexpr u64 slice_granule = 32;

void append(Step& step, const BoundOperand& operand) {
  step.buffers.push_back(operand.binding);
  for (const u64 value : {operand.offset, operand.leading_dimension, operand.batch_stride})
    step.scalars.push_back(u32_argument(value));
}

Dim3 groups_for(const GemmProblem& problem, int tile_m, int tile_n) {
  return {narrow<u32>(ceil_div(problem.n(), narrow<u64>(tile_n))),
          narrow<u32>(ceil_div(problem.m(), narrow<u64>(tile_m))), narrow<u32>(problem.batch())};
}

Step scale(const Target& target, const GemmProblem& problem) {
  Step step{.work = printed(ScaleKernel{problem.c_type(), problem.reads_c}, target),
            .groups = groups_for(problem, ScaleKernel::rows, ScaleKernel::columns),
            .scalars = {u32_argument(problem.m()), u32_argument(problem.n()), GemmProblem::beta}};
  append(step, {GemmProblem::operand_c, problem.c, problem.c_type()});
  return step;
}

ScalarArgument one(const GemmProblem& problem) { return real_scalar(problem.sum_type(), 1); }

ScalarArgument beta_of(const GemmPiece& piece) {
  return piece.continues ? one(piece.problem) : GemmProblem::beta;
}

/// The same product, left unrounded in scratch memory: `slices` matrices for each of C's.
RowMajorGemm into_scratch(RowMajorGemm problem, u64 slices) {
  problem.c = packed(problem.batch() * slices, problem.m(), problem.n());
  problem.wide_result = is_half(problem.type);
  problem.reads_c = false;
  return problem;
}

u64 most_sums(const Target& target, const GemmProblem& problem) {
  return std::min(problem.scratch_limit / size_of(problem.sum_type()),
                  most_window_elements(target.limits, problem.sum_type()));
}

class Planner {
 public:
  Planner(const Target& target, int tile_m, int tile_n, const KernelForLaunch& kernel_for)
      : target_(target), tile_m_(tile_m), tile_n_(tile_n), kernel_for_(kernel_for) {}

  void add(const RowMajorGemm& problem, u64 slices) {
    const std::vector<GemmPiece> pieces = split(problem);
    if (is_half(problem.c_type()) && std::ranges::any_of(pieces, &GemmPiece::continues))
      return add_unrounded(problem);
    for (const GemmPiece& piece : pieces) add_sliced(piece, slices);
  }

  Plan finish() { return std::move(plan_); }

 private:
  std::vector<GemmPiece> split(const RowMajorGemm& problem) const {
    return split_to_fit(problem, target_.limits, tile_m_, tile_n_);
  }

  void add_sliced(const GemmPiece& piece, u64 wanted) {
    const u64 k = piece.problem.k();
    wanted = std::min(wanted, most_slices(target_, piece.problem));
    const u64 depth = round_up(ceil_div(k, wanted), slice_granule);
    const u64 slices = ceil_div(k, depth);
    if (slices == 1) return plan_.steps.push_back(multiply(piece, GemmProblem::operand_c));
    Step step = multiply({into_scratch(piece.problem, slices)}, Binding::scratch, true);
    step.scalars.insert(step.scalars.end(), {u32_argument(slices), u32_argument(depth)});
    plan_.steps.push_back(std::move(step));
    add_sum(piece, slices);
  }

  /// A 16-bit C cannot carry sums from one piece of k to the next, so scratch memory does, for as
  /// much of C at a time as it holds.
  void add_unrounded(const RowMajorGemm& problem) {
    const u64 elements = element_count(problem.c);
    const u64 size = size_of(problem.sum_type());
    constexpr u64 fewest_elements = 1024;  // or the launches would be past counting
    if (const u64 least = std::min(elements, fewest_elements) * size;
        least > problem.scratch_limit) {
      throw Error(ErrorKind::unsupported,
                  fmt::format("gemm: A or B is more than {} binds at once, so the sums of a {} "
                              "result need {} of scratch memory, and the limit is {}",
                              target_.name, name_of(problem.type), format_bytes(least),
                              format_bytes(problem.scratch_limit)),
                  "allow more scratch memory, or make C f32");
    }
    const u64 room = most_sums(target_, problem);
    for (const GemmPiece& block : split_result(problem, target_.limits, room)) {
      for (const GemmPiece& piece : split(into_scratch(block.problem, 1)))
        plan_.steps.push_back(multiply(piece, Binding::scratch));
      add_sum(block, 1);
    }
  }

  Step multiply(const GemmPiece& piece, int result, bool is_sliced = false) const {
    const RowMajorGemm& problem = piece.problem;
    const GemmLaunch launch{problem,
                            {problem.a_operand, problem.a, problem.type},
                            {problem.b_operand, problem.b, problem.type},
                            {result, problem.c, problem.c_type()},
                            is_sliced};
    const ScalarArgument alpha = result == Binding::scratch ? one(problem) : GemmProblem::alpha;
    Step step{.work = kernel_for_(launch),
              .groups = groups_for(problem, tile_m_, tile_n_),
              .scalars = {u32_argument(problem.m()), u32_argument(problem.n()),
                          u32_argument(problem.k()), alpha, beta_of(piece)}};
    for (const BoundOperand* operand : {&launch.a, &launch.b, &launch.c}) append(step, *operand);
    return step;
  }

  void add_sum(const GemmPiece& piece, u64 slices) {
    const GemmProblem& problem = piece.problem;
    const u64 bytes = element_count(problem.c) * slices * size_of(problem.sum_type());
    const SumKernel kernel{problem.c_type(), problem.reads_c, /*ways=*/slices > 16 ? 8 : 1};
    const u64 groups =
        ceil_div(problem.m() * problem.n(), narrow<u64>(kernel.elements_per_group()));
    Step step{.work = printed(kernel, target_),
              .groups = {narrow<u32>(std::min<u64>(groups, target_.limits.groups.x)), 1,
                         narrow<u32>(problem.batch())},
              .buffers = {{Binding::scratch, 0, bytes}},
              .scalars = {u32_argument(problem.m()), u32_argument(problem.n()),
                          u32_argument(slices), GemmProblem::alpha, beta_of(piece)}};
    append(step, {GemmProblem::operand_c, problem.c, problem.c_type()});
    plan_.steps.push_back(std::move(step));
    plan_.scratch_bytes = std::max(plan_.scratch_bytes, bytes);
  }

  const Target& target_;
  int tile_m_;
  int tile_n_;
  const KernelForLaunch& kernel_for_;
  Plan plan_;
};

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

u64 units_to_fill(const Target& target) {
  constexpr u64 in_a_large_gpu = 128;
  return target.compute_units != 0 ? target.compute_units : in_a_large_gpu;
}

u64 most_slices(const Target& target, const GemmProblem& problem) {
  const u64 elements = element_count(problem.c);
  if (elements == 0) return 1;
  return std::max<u64>(
      std::min(most_sums(target, problem) / elements, target.limits.groups.z / problem.batch()), 1);
}

Plan plan_launches(const Target& target, const GemmProblem& problem, int tile_m, int tile_n,
                   const KernelForLaunch& kernel_for, u64 slices) {
  if (element_count(problem.c) == 0) return {};
  const RowMajorGemm gemm(problem);
  if (problem.has_product) {
    Planner planner(target, tile_m, tile_n, kernel_for);
    planner.add(gemm, slices);
    return planner.finish();
  }
  Plan plan;
  for (const GemmPiece& piece :
       split_to_fit(gemm, target.limits, ScaleKernel::rows, ScaleKernel::columns)) {
    plan.steps.push_back(scale(target, piece.problem));
  }
  return plan;
}

}  // namespace isotach::kernels
