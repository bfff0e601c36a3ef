#include "kernels/tuned_problem.hpp"

#include <algorithm>

namespace isotach::kernels {
namespace {

/// Kernels load four elements at once where they can, and that changes what is fastest.
constexpr int widest_vector = 4;

/// `bits` is the OR of all the counts of elements that vectors would have to divide.
int alignment_of(u64 bits) { return bits % widest_vector == 0 ? widest_vector : 1; }

u64 alignment_bits(const Strided& operand) {
  const Strided rows = as_row_major(operand);
  return rows.offset | rows.columns | (rows.rows == 1 ? 0 : rows.row_stride) |
         (rows.batch == 1 ? 0 : rows.batch_stride);
}

std::optional<AnyProblem> guess_sample(const TunedProblem& problem) {
  const u64 skew = problem.alignment == widest_vector ? 0 : 1;
  if (problem.workload == "gemm") {
    const u64 extent = 64 + skew;
    return packed_problem(problem.type, {.m = extent,
                                         .n = extent,
                                         .k = extent,
                                         .transpose_a = problem.layout.starts_with('T'),
                                         .transpose_b = problem.layout.ends_with('T')});
  }
  const auto traits = std::ranges::find(stream_ops, problem.workload, &StreamOpTraits::name);
  if (traits == stream_ops.end()) return std::nullopt;
  return StreamProblem{problem.type, traits->op, 64 * kib, {skew, skew, skew}};
}

}  // namespace

std::optional<TunedProblem> tuned_problem(const GemmProblem& problem) {
  if (!problem.has_product || element_count(problem.c) == 0) return std::nullopt;
  const RowMajorGemm gemm(problem);
  return TunedProblem{
      .workload = "gemm",
      .type = gemm.type,
      .layout = {is_row_major(gemm.a) ? 'N' : 'T', is_row_major(gemm.b) ? 'N' : 'T'},
      .alignment =
          alignment_of(alignment_bits(gemm.a) | alignment_bits(gemm.b) | alignment_bits(gemm.c)),
      .shape = {gemm.m(), gemm.n(), gemm.k(), gemm.batch()}};
}

std::optional<TunedProblem> tuned_problem(const StreamProblem& problem) {
  if (problem.size == 0) return std::nullopt;
  const StreamOpTraits& traits = traits_of(problem.op);
  const auto [out, x, y] = problem.offsets;
  return TunedProblem{.workload = std::string(traits.name),
                      .type = problem.type,
                      .alignment = alignment_of((problem.op == StreamOp::dot ? 0 : out) | x |
                                                (traits.inputs == 2 ? y : 0)),
                      .shape = {problem.size}};
}

std::optional<AnyProblem> sample_of(const TunedProblem& problem) {
  const std::optional<AnyProblem> sample = guess_sample(problem);
  if (!sample) return std::nullopt;
  const auto described = std::visit([](const auto& p) { return tuned_problem(p); }, *sample);
  const bool is_alike = described && described->kind() == problem.kind() &&
                        described->shape.size() == problem.shape.size();
  return is_alike ? sample : std::nullopt;
}

}  // namespace isotach::kernels
