#include "kernels/gemm/cuda/fma.hpp"

#include <algorithm>

#include "kernels/gemm/cuda/fma_cost.hpp"

namespace isotach::kernels::cuda {
namespace {

FmaConfig read(const Config& config) {
  return {.tiling = {config.at("tile_m"), config.at("tile_n"), config.at("tile_k"),
                     config.at("threads"), config.at("teams")},
          .waves = config.at("waves"),
          .copies_a = config.at("copy_a") != 0,
          .copies_b = config.at("copy_b") != 0};
}

/// A copy of an operand that is aligned and does not lie along k, if there is room for one. A large
/// product asks for a few times more than there is, so that it is cut into pieces that each fit.
Matrices copied(Planner& planner, const Product& product, const Matrices& operand, bool along_k) {
  constexpr u64 large_product = u64{1} << 34U;
  constexpr u64 most_pieces = 4;
  Planner trial(planner.target(), 0, nullptr);
  const auto copy = [&](Planner& x) {
    return along_k ? x.transposed(operand) : x.aligned(operand);
  };
  copy(trial);
  const u64 sums = element_count(product.c.layout);
  const bool can_be_cut = sums >= 2 * most_pieces * least_sums_of_piece(planner.target()) &&
                          saturating_multiply(sums, product.k()) >= large_product;
  const u64 needed = ceil_div(trial.scratch_bytes(), can_be_cut ? most_pieces : 1);
  return needed <= planner.room() ? copy(planner) : operand;
}

void launch_product(Planner& planner, const Product& product, const FmaTiling& tiling) {
  const Target& target = planner.target();
  const u64 blocks = product.tiles(narrow<u64>(tiling.tile_m), narrow<u64>(tiling.tile_n));
  const FmaKernel kernel = spread_evenly(
      target, fma_kernel(target, tiling, source_of_a(product), source_of_b(product)), blocks);
  planner.launch(
      kernel.define("fma_product", product), blocks, product.arguments(),
      {kernel.argument(kernel.a, product.a), kernel.argument(kernel.b, product.b), {product.c}},
      {product.alpha, product.beta});
}

class FmaGemm final : public CudaGemm {
 public:
  std::string_view name() const override { return "fma"; }

  Space space() const override {
    const std::vector sides{32, 40, 64, 96, 128, 224, 256};
    return {{"tile_m", sides},        {"tile_n", sides},
            {"tile_k", {16, 32, 64}}, {"threads", {64, 128, 256}},
            {"teams", {1, 2, 4}},     {"waves", {fma_waves.begin(), fma_waves.end()}},
            {"copy_a", {0, 1}},       {"copy_b", {0, 1}}};
  }

  bool applies(const Target& target, const GemmProblem& problem) const override {
    return target.architecture >= 80 && problem.type == DType::f32;
  }

 private:
  bool is_best_for(const Target& /*target*/, const Product& /*product*/) const override {
    return true;
  }

  Config config_for(const Target& target, const Product& product) const override {
    const auto [tiling, waves, copies_a, copies_b] = fastest_fma_config(target, product);
    return {{"tile_m", tiling.tile_m},   {"tile_n", tiling.tile_n}, {"tile_k", tiling.tile_k},
            {"threads", tiling.threads}, {"teams", tiling.teams},   {"waves", waves},
            {"copy_a", int{copies_a}},   {"copy_b", int{copies_b}}};
  }

  std::optional<std::string> check_config(const Target& target, const Product& /*product*/,
                                          const Config& config) const override {
    return check_fma_tiling(target, read(config).tiling);
  }

  bool is_promising(const Target& target, const Product& product,
                    const Config& config) const override {
    const FmaConfig chosen = read(config);
    if (check_fma_tiling(target, chosen.tiling) ||
        (chosen.copies_a && !gains_by_copy(source_of_a(product))) ||
        (chosen.copies_b && !gains_by_copy(source_of_b(product)))) {
      return false;
    }
    FmaConfig fewer = chosen;
    for (const int waves : fma_waves) {
      fewer.waves = waves;
      if (waves < chosen.waves &&
          slices_for(target, product, fewer) == slices_for(target, product, chosen)) {
        return false;
      }
    }
    constexpr double margin = 1.2;
    return estimated_time(target, product, chosen) <=
           margin * estimated_time(target, product, fastest_fma_config(target, product));
  }

  void plan(Planner& planner, const Product& product, const Config& config) const override {
    const FmaConfig chosen = read(config);
    const FmaTiling& tiling = chosen.tiling;
    Product ready = product;
    if (chosen.copies_a) ready.a = copied(planner, product, product.a, product.a_along_k());
    if (chosen.copies_b) ready.b = copied(planner, product, product.b, product.b_along_k());
    planner.sliced(ready, slices_for(planner.target(), product, chosen), narrow<u64>(tiling.tile_k),
                   [&](const Product& part) { launch_product(planner, part, tiling); });
  }
};

}  // namespace

const CudaGemm& fma_gemm() {
  static const FmaGemm variant;
  return variant;
}

void plan_exact_where(Planner& planner, const Product& product, const Matrices& flags) {
  const FmaKernel kernel = fma_kernel(planner.target(), {flagged_tile_m, flagged_tile_n, 16, 128},
                                      source_of_a(product), source_of_b(product));
  planner.launch(kernel.define("fma_flagged", product),
                 product.tiles(flagged_tile_m, flagged_tile_n), product.arguments(),
                 {kernel.argument(kernel.a, product.a),
                  kernel.argument(kernel.b, product.b),
                  {product.c},
                  {flags}},
                 {product.alpha, product.beta});
}

}  // namespace isotach::kernels::cuda
