// The GEMM on a device's matrix units as a Variant: its space, its rules and its heuristic.

#include <algorithm>
#include <array>
#include <limits>

#include <fmt/format.h>

#include "kernels/estimates.hpp"
#include "kernels/gemm/matrix_kernel.hpp"
#include "kernels/gemm/variants.hpp"
#include "kernels/printed.hpp"

namespace isotach::kernels {
namespace {

constexpr std::array slice_counts{1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64, 128, 256};

MatrixTiling to_matrix_tiling(const Config& config) {
  return {config.at("tile_m"), config.at("tile_n"), config.at("tile_k"),
          config.at("warp_m"), config.at("warp_n"), config.at("stages")};
}

Config config_of(const MatrixTiling& tiling, int slices) {
  return {{"tile_m", tiling.tile_m}, {"tile_n", tiling.tile_n}, {"tile_k", tiling.tile_k},
          {"warp_m", tiling.warp_m}, {"warp_n", tiling.warp_n}, {"stages", tiling.stages},
          {"slices", slices}};
}

int widest_load(const BoundOperand& operand) {
  int lanes = chunk;
  while (!operand.is_aligned(lanes)) lanes /= 2;
  return lanes;
}

MatrixKernel kernel_for(const Target& target, const GemmLaunch& launch,
                        const MatrixTiling& tiling) {
  return {.form = launch.form(),
          .units = target.features.matrices,
          .tiling = tiling,
          .a = {is_row_major(launch.problem.a), widest_load(launch.a)},
          .b = {!is_row_major(launch.problem.b), widest_load(launch.b)},
          .c_lanes = launch.c.is_aligned(4) ? 4 : 1,
          .overlaps_stores = target.dialect == Dialect::glsl};
}

std::optional<std::string> check_units(const Target& target, DType type) {
  const MatrixUnits& units = target.features.matrices;
  if (!is_half(type)) return fmt::format("it takes f16 and bf16, not {}", name_of(type));
  if (!units.exist() || (type == DType::bf16 && !units.has_bf16))
    return fmt::format("{} has no matrix units for {}", target.name, name_of(type));
  if ((units.m | units.n | units.k) % chunk != 0) {
    return fmt::format("the sides of {}'s {}x{}x{} fragments are not multiples of {}", target.name,
                       units.m, units.n, units.k, chunk);
  }
  return std::nullopt;
}

std::optional<std::string> check_threads(const Target& target, const MatrixKernel& kernel) {
  const int threads = kernel.threads();
  for (const TileLayout& tile : {kernel.a_tile(), kernel.b_tile()}) {
    if (threads % (2 * tile.width) == 0 && tile.rows * tile.width % threads == 0) continue;
    return fmt::format("{} threads cannot share the loading of a {}x{} tile evenly", threads,
                       tile.rows, tile.width * chunk);
  }
  return check_group(target, {narrow<u32>(threads)}, 16 * narrow<u64>(kernel.shared_chunks()));
}

std::optional<std::string> check_matrix_tiling(const Target& target, DType type,
                                               const MatrixTiling& tiling) {
  if (auto reason = check_units(target, type)) return reason;
  const MatrixUnits& units = target.features.matrices;
  if (tiling.tile_m % tiling.warp_m != 0 || tiling.tile_n % tiling.warp_n != 0) {
    return fmt::format("subgroups of {}x{} sums do not cover a {}x{} tile", tiling.warp_m,
                       tiling.warp_n, tiling.tile_m, tiling.tile_n);
  }
  if (tiling.warp_m % units.m != 0 || tiling.warp_n % units.n != 0 ||
      tiling.tile_k % (2 * units.k) != 0 ||
      units.m * tiling.warp_n / 4 % units.subgroup_size != 0) {
    return fmt::format("{}x{}x{} is not a whole number of {}x{}x{} fragments, in pairs along k",
                       tiling.warp_m, tiling.warp_n, tiling.tile_k, units.m, units.n, units.k);
  }
  // A tiling serves for all transposes or for none.
  for (const bool along_k : {true, false}) {
    const MatrixKernel kernel{.units = units, .tiling = tiling, .a = {along_k}, .b = {along_k}};
    if (auto reason = check_threads(target, kernel)) return reason;
  }
  return std::nullopt;
}

/// A software device takes a second to compile every few operations on fragments.
MatrixTiling smallest_tiling(const MatrixUnits& units) {
  return {2 * units.m, 2 * units.n, 2 * units.k, units.m, units.n};
}

u64 count_tiles(const GemmProblem& problem, const MatrixTiling& tiling) {
  return ceil_div(problem.m(), narrow<u64>(tiling.tile_m)) *
         ceil_div(problem.n(), narrow<u64>(tiling.tile_n)) * problem.batch();
}

/// Whether there is room for them in the device and in scratch memory, and a few steps for each.
bool can_use_slices(const Target& target, const GemmProblem& problem, const MatrixTiling& tiling,
                    u64 slices) {
  return slices == 1 || (slices <= most_slices(target, problem) &&
                         2 * slices * narrow<u64>(tiling.tile_k) <= problem.k() &&
                         slices * count_tiles(problem, tiling) <= 8 * units_to_fill(target));
}

/// A tiling, and what a compute unit of an H100 takes over it. Times are in microseconds.
struct Candidate {
  MatrixTiling tiling;
  u64 resident;       ///< Groups that run at once.
  double busy_step;   ///< For one group's step, while the unit is kept busy.
  double least_step;  ///< For a step of all that run at once, however few they are.
  u64 extra_steps;    ///< What starting a tile and storing it are worth.
};

constexpr std::array<Candidate, 14> candidates{{
    {{128, 256, 32, 64, 64}, 1, 0.81, 0.81, 8},
    {{128, 128, 64, 32, 64}, 1, 0.81, 0.81, 6},
    {{128, 128, 32, 64, 64}, 2, 0.48, 0.61, 6},
    {{128, 64, 64, 32, 32}, 1, 0.62, 0.62, 4},
    {{64, 128, 64, 32, 32}, 1, 0.66, 0.66, 4},
    {{64, 64, 64, 32, 32}, 2, 0.37, 0.67, 3},
    {{128, 32, 64, 32, 32}, 2, 0.39, 0.47, 3},
    {{32, 128, 64, 32, 32}, 2, 0.43, 0.75, 2},
    {{32, 32, 128, 16, 16}, 2, 0.35, 0.67, 2},
    {{16, 64, 128, 16, 16}, 2, 0.37, 0.75, 2},
    {{64, 64, 32, 32, 32}, 2, 0.20, 0.38, 4},
    {{64, 32, 32, 32, 32}, 3, 0.13, 0.32, 4},
    {{32, 32, 32, 16, 16}, 4, 0.10, 0.30, 3},
    {{16, 16, 32, 16, 16}, 8, 0.05, 0.30, 2},
}};

double microseconds(const Target& target, const GemmProblem& problem, const Candidate& candidate,
                    u64 slices) {
  constexpr double bytes_per_microsecond = 2.6e6;
  constexpr double launch = 3;
  const MatrixTiling& tiling = candidate.tiling;

  const u64 groups = ceil_div(count_tiles(problem, tiling) * slices, units_to_fill(target));
  const u64 steps = ceil_div(problem.k(), slices * narrow<u64>(tiling.tile_k));
  const double step = std::max(real(groups) * candidate.busy_step,
                               real(ceil_div(groups, candidate.resident)) * candidate.least_step);
  const double bytes = 2 * (real(element_count(problem.a)) + real(element_count(problem.b)));
  const double product =
      std::max(real(steps + candidate.extra_steps) * step, bytes / bytes_per_microsecond);
  if (slices == 1) return product;
  // Each slice's sums are written, and read again by a kernel that adds them.
  return product + launch + 8 * real(element_count(problem.c) * slices) / bytes_per_microsecond;
}

Config quickest_config(const Target& target, const RowMajorGemm& problem) {
  Config best = config_of(smallest_tiling(target.features.matrices), 1);
  double least = std::numeric_limits<double>::infinity();
  for (const Candidate& candidate : candidates) {
    if (check_matrix_tiling(target, problem.type, candidate.tiling)) continue;
    for (const int slices : slice_counts) {
      if (!can_use_slices(target, problem, candidate.tiling, narrow<u64>(slices))) break;
      const double time = microseconds(target, problem, candidate, narrow<u64>(slices));
      if (time >= least) continue;
      least = time;
      best = config_of(candidate.tiling, slices);
    }
  }
  return best;
}

class MatrixGemm final : public GemmVariant {
 public:
  std::string_view name() const override { return "matrix"; }

  Space space() const override {
    return {{"tile_m", {16, 32, 64, 128, 256}},
            {"tile_n", {16, 32, 64, 128, 256}},
            {"tile_k", {16, 32, 64, 128}},
            {"warp_m", {8, 16, 32, 64}},
            {"warp_n", {8, 16, 32, 64}},
            {"stages", {1, 2}},
            {"slices", {slice_counts.begin(), slice_counts.end()}}};
  }

  bool suits(const Target& target, const GemmProblem& problem) const override {
    return !check(target, problem, default_config(target, problem));
  }

  Config default_config(const Target& target, const GemmProblem& problem) const override {
    if (target.software) return config_of(smallest_tiling(target.features.matrices), 1);
    return quickest_config(target, RowMajorGemm(problem));
  }

  std::optional<std::string> check(const Target& target, const GemmProblem& problem,
                                   const Config& config) const override {
    return check_matrix_tiling(target, problem.type, to_matrix_tiling(config));
  }

  bool is_worth_trying(const Target& target, const GemmProblem& problem,
                       const Config& config) const override {
    const MatrixTiling tiling = to_matrix_tiling(config);
    const RowMajorGemm gemm(problem);
    const auto is_mostly_empty = [](int tile, u64 extent) {
      return tile > 32 && narrow<u64>(tile) >= 2 * extent;
    };
    return !is_mostly_empty(tiling.tile_m, gemm.m()) && !is_mostly_empty(tiling.tile_n, gemm.n()) &&
           can_use_slices(target, gemm, tiling, narrow<u64>(config.at("slices")));
  }

  Plan build(const Target& target, const GemmProblem& problem,
             const Config& config) const override {
    const MatrixTiling tiling = to_matrix_tiling(config);
    return plan_launches(
        target, problem, tiling.tile_m, tiling.tile_n,
        [&](const GemmLaunch& launch) {
          return printed(kernel_for(target, launch, tiling), target);
        },
        narrow<u64>(config.at("slices")));
  }
};

}  // namespace

const GemmVariant& matrix_gemm() {
  static const MatrixGemm variant;
  return variant;
}

}  // namespace isotach::kernels
