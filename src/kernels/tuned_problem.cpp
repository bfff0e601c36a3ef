#include "kernels/tuned_problem.hpp"

#include <algorithm>

namespace isotach::kernels {
namespace {

/// Kernels load four elements at once where they can, or 16 bytes of a 16-bit type, and that
/// changes what is fastest.
int widest_vector(DType type) { return is_half(type) ? 8 : 4; }

/// `bits` is the OR of all the counts of elements that vectors would have to divide.
int alignment_of(DType type, u64 bits) {
  return bits % narrow<u64>(widest_vector(type)) == 0 ? widest_vector(type) : 1;
}

u64 alignment_bits(const Strided& operand) {
  const Strided rows = as_row_major(operand);
  return rows.offset | rows.columns | (rows.rows == 1 ? 0 : rows.row_stride) |
         (rows.batch == 1 ? 0 : rows.batch_stride);
}

/// These are not fields of their own, which an older isotach would pass over: it refuses a workload
/// that it does not know, and so never takes such a tuning for an exact one.
std::string workload_of(const GemmProblem& problem) {
  if (problem.precision != Precision::exact)
    return "gemm-" + std::string(name_of(problem.precision));
  return problem.wide_result ? "gemm-wide" : "gemm";
}

/// A problem of that kind, if there is one, with these m, n, k and batch.
GemmProblem gemm_like(const TunedProblem& problem, const std::vector<u64>& extents) {
  GemmShape shape{.m = extents.at(0),
                  .n = extents.at(1),
                  .k = extents.at(2),
                  .batch = extents.at(3),
                  .transpose_a = problem.layout.starts_with('T'),
                  .transpose_b = problem.layout.ends_with('T'),
                  .wide_result = problem.workload.ends_with("wide")};
  for (const Precision precision : {Precision::tf32, Precision::split}) {
    if (problem.workload.ends_with(name_of(precision))) shape.precision = precision;
  }
  return packed_problem(problem.type, shape);
}

std::optional<AnyProblem> guess_sample(const TunedProblem& problem) {
  const u64 skew = problem.alignment == 1 ? 1 : 0;
  if (problem.workload.starts_with("gemm"))
    return gemm_like(problem, {64 + skew, 64 + skew, 64 + skew, 1});
  const auto traits = std::ranges::find(stream_ops, problem.workload, &StreamOpTraits::name);
  if (traits == stream_ops.end()) return std::nullopt;
  return StreamProblem{problem.type, traits->op, 64 * kib, {skew, skew, skew}};
}

}  // namespace

std::optional<TunedProblem> tuned_problem(const GemmProblem& problem) {
  if (!problem.has_product || element_count(problem.c) == 0) return std::nullopt;
  const RowMajorGemm gemm(problem);
  return TunedProblem{
      .workload = workload_of(gemm),
      .type = gemm.type,
      .layout = {is_row_major(gemm.a) ? 'N' : 'T', is_row_major(gemm.b) ? 'N' : 'T'},
      .alignment = alignment_of(
          gemm.type, alignment_bits(gemm.a) | alignment_bits(gemm.b) | alignment_bits(gemm.c)),
      .shape = {gemm.m(), gemm.n(), gemm.k(), gemm.batch()}};
}

std::optional<TunedProblem> tuned_problem(const StreamProblem& problem) {
  if (problem.size == 0) return std::nullopt;
  const StreamOpTraits& traits = traits_of(problem.op);
  const auto [out, x, y] = problem.offsets;
  return TunedProblem{
      .workload = std::string(traits.name),
      .type = problem.type,
      .alignment = alignment_of(
          problem.type, (problem.op == StreamOp::dot ? 0 : out) | x | (traits.inputs == 2 ? y : 0)),
      .shape = {problem.size}};
}

GemmProblem measured_gemm(const TunedProblem& problem) { return gemm_like(problem, problem.shape); }

std::optional<AnyProblem> sample_of(const TunedProblem& problem) {
  const std::optional<AnyProblem> sample = guess_sample(problem);
  if (!sample) return std::nullopt;
  const auto described = std::visit([](const auto& p) { return tuned_problem(p); }, *sample);
  const bool is_alike = described && described->kind() == problem.kind() &&
                        described->shape.size() == problem.shape.size();
  return is_alike ? sample : std::nullopt;
}

}  // namespace isotach::kernels
