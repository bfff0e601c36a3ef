#include "kernels/gemm/cuda/variant.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/text.hpp"
#include "kernels/gemm/cuda/split_precision.hpp"
#include "kernels/gemm/split.hpp"
#include "kernels/gemm/variants.hpp"

namespace isotach::kernels::cuda {
namespace {

constexpr u64 most_extent = u64{1} << 30U;

/// Kernels count the 16-byte chunks of scratch memory in 32 bits.
constexpr u64 most_scratch_bytes = 16 * gib;

/// Past this many, planning takes seconds and the same operands are copied again and again.
constexpr std::size_t most_pieces = 256;

bool has_work(const GemmProblem& problem) {
  return problem.has_product && element_count(problem.c) != 0;
}

u64 limit_of(const GemmProblem& problem) {
  return std::min(problem.scratch_limit, most_scratch_bytes);
}

}  // namespace

Product CudaGemm::outline(const Target& target, const GemmProblem& problem) const {
  Product product = product_of(problem);
  if (!uses_tensor_cores()) return product;
  product.is_tf32 = problem.precision == Precision::tf32;
  if (problem.precision != Precision::split) return product;
  Planner planner(target, 0, nullptr);
  return product_of_parts(planner, product);
}

void CudaGemm::plan_piece(Planner& planner, const GemmProblem& piece, const Config& config) const {
  const auto multiply = [&](const Product& product) { plan(planner, product, config); };
  if (uses_tensor_cores() && piece.precision == Precision::split)
    return plan_split_precision(planner, product_of(piece), multiply);
  multiply(outline(planner.target(), piece));
}

u64 CudaGemm::scratch_for(const Target& target, const GemmProblem& piece,
                          const Config& config) const {
  Planner planner(target, limit_of(piece), nullptr);
  plan_piece(planner, piece, config);
  return planner.scratch_bytes();
}

std::optional<std::vector<GemmProblem>> CudaGemm::pieces(const Target& target,
                                                         const GemmProblem& problem,
                                                         const Config& config) const {
  constexpr std::array axes{Axis::batch, Axis::m, Axis::n};
  std::vector<GemmProblem> found;
  for (std::vector pending{problem}; !pending.empty();) {
    const GemmProblem piece = pending.back();
    pending.pop_back();
    Axis axis = std::ranges::max(axes, {}, [&](Axis x) { return extent(piece, x); });
    if (extent(piece, axis) <= most_extent) {
      if (scratch_for(target, piece, config) <= limit_of(piece)) {
        found.push_back(piece);
        continue;
      }
      if (element_count(piece.c) < 2 * least_sums_of_piece(target) ||
          found.size() + pending.size() + 2 > most_pieces) {
        return std::nullopt;
      }
      axis = std::ranges::min(axes, {}, [&](Axis x) {
        return extent(piece, x) == 1 ? overflowed
                                     : scratch_for(target, halves(piece, x)[0], config);
      });
    }
    const auto [first, second] = halves(piece, axis);
    pending.insert(pending.end(), {second, first});
  }
  return found;
}

bool CudaGemm::suits(const Target& target, const GemmProblem& problem) const {
  if (uses_tensor_cores() && problem.precision == Precision::split &&
      !split_precision_pays(problem))
    return false;
  return has_work(problem) && is_best_for(target, outline(target, problem)) &&
         !check(target, problem, default_config(target, problem));
}

Config CudaGemm::default_config(const Target& target, const GemmProblem& problem) const {
  if (has_work(problem)) return config_for(target, outline(target, problem));
  const GemmShape one{1, 1, 1, 1, false, false, true, problem.wide_result, problem.precision};
  return config_for(target, outline(target, packed_problem(problem.type, one)));
}

std::optional<std::string> CudaGemm::check(const Target& target, const GemmProblem& problem,
                                           const Config& config) const {
  if (!has_work(problem)) return std::nullopt;
  if (problem.k() > most_extent) return "k is over 2^30";
  if (auto reason = check_config(target, outline(target, problem), config)) return reason;
  if (pieces(target, problem, config)) return std::nullopt;
  return fmt::format("it needs more than {} of scratch memory", format_bytes(limit_of(problem)));
}

bool CudaGemm::is_worth_trying(const Target& target, const GemmProblem& problem,
                               const Config& config) const {
  return has_work(problem) && is_promising(target, outline(target, problem), config);
}

Plan CudaGemm::build(const Target& target, const GemmProblem& problem, const Config& config) const {
  if (!has_work(problem))
    return tiled_gemm().build(target, problem, tiled_gemm().default_config(target, problem));
  const std::optional<std::vector<GemmProblem>> all = pieces(target, problem, config);
  if (!all) internal_error("a GEMM was built that does not fit its scratch memory");
  Plan plan;
  for (const GemmProblem& piece : *all) {
    Planner planner(target, limit_of(piece), &plan.steps);
    plan_piece(planner, piece, config);
    plan.scratch_bytes = std::max(plan.scratch_bytes, planner.scratch_bytes());
  }
  return plan;
}

}  // namespace isotach::kernels::cuda
