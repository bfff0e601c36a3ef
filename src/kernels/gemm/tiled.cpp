// The tiled GEMM as a Variant. It picks each operand's vector width for each launch.

#include <algorithm>

#include "kernels/gemm/launches.hpp"
#include "kernels/gemm/tiled_kernel.hpp"
#include "kernels/gemm/variants.hpp"
#include "kernels/printed.hpp"

namespace isotach::kernels {
namespace {

Storage storage_of(const BoundOperand& operand, bool along_k, int tile_lines,
                   const Tiling& tiling) {
  if (!along_k) return {false, operand.is_aligned(quad) ? quad : 1};
  // Every thread loads four lines at once, so a small tile has no room for wide loads.
  int lanes = std::min(tiling.k_lanes, tile_lines / quad * tiling.block_k / tiling.threads());
  if (!operand.is_aligned(lanes)) lanes = 1;
  return {true, lanes};
}

TiledKernel kernel_for(const GemmLaunch& launch, const Tiling& tiling) {
  const RowMajorGemm& problem = launch.problem;
  TiledKernel kernel{.form = launch.form(),
                     .tiling = tiling,
                     .a = storage_of(launch.a, is_row_major(problem.a), tiling.block_m, tiling),
                     .b = storage_of(launch.b, !is_row_major(problem.b), tiling.block_n, tiling)};
  if (launch.c.is_aligned(quad) && !kernel.b.is_spread()) kernel.c_lanes = quad;
  return kernel;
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
    const Tiling tiling = to_tiling(config);
    return plan_launches(
        target, problem, tiling.block_m, tiling.block_n,
        [&](const GemmLaunch& launch) { return printed(kernel_for(launch, tiling), target); },
        slices_for(target, RowMajorGemm(problem), tiling));
  }
};

}  // namespace

const GemmVariant& tiled_gemm() {
  static const TiledGemm variant;
  return variant;
}

}  // namespace isotach::kernels
