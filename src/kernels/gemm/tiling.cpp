#include "kernels/gemm/tiling.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "kernels/gemm/launches.hpp"
#include "kernels/knobs.hpp"

namespace isotach::kernels {
namespace {

const Knobs<Tiling>& knobs() {
  static const Knobs<Tiling> all{
      {"block_m", &Tiling::block_m, {16, 32, 64, 128, 256}},
      {"block_n", &Tiling::block_n, {32, 64, 128, 256}},
      {"block_k", &Tiling::block_k, {4, 8, 16, 32}},
      {"thread_m", &Tiling::thread_m, {4, 8, 16}},
      {"thread_n", &Tiling::thread_n, {4, 8, 16}},
      {"k_lanes", &Tiling::k_lanes, {1, 2, 4}},
      {"sum_lanes", &Tiling::sum_lanes, {1, 4}},
      {"fetch_early", &Tiling::fetch_early, {0, 1}},
      {"fetch_guarded", &Tiling::fetch_guarded, {0, 1}},
      {"resident", &Tiling::resident, {0, 1, 2, 3, 4}},
  };
  return all;
}

/// Two stages of each operand's tile, with a quad of padding in each row: see TileLoader.
u64 shared_bytes(DType type, const Tiling& tiling) {
  const int row = tiling.block_m + tiling.thread_m + tiling.block_n + tiling.thread_n;
  return static_cast<u64>(2 * tiling.block_k * row) * size_of(sum_type_of(type));
}

/// The best of a sweep on an H200, over transposes and alignments, for each of NVIDIA's compilers.
Tiling best_on_nvidia(Dialect dialect, WgslCompiler wgsl, bool b_is_along_k) {
  // clang-format off
  switch (dialect) {
    case Dialect::cuda:
    case Dialect::hip:
    case Dialect::sycl:
      return {128, 128, 8, 16, 8, /*k_lanes=*/2, /*sum_lanes=*/1, /*early=*/0, /*guarded=*/1, /*resident=*/2};
    case Dialect::opencl:
      return {128, 128, 8, 16, 8, /*k_lanes=*/2, /*sum_lanes=*/1, /*early=*/0, /*guarded=*/1};
    case Dialect::glsl:
      return {128, 128, 8, 16, 8, /*k_lanes=*/2, /*sum_lanes=*/1, /*early=*/1, /*guarded=*/1};
    case Dialect::wgsl:
      return {128, 128, 16, 8, 8, /*k_lanes=*/b_is_along_k || wgsl == WgslCompiler::tint ? 2 : 1};
  }
  // clang-format on
  internal_error("unknown dialect");
}

constexpr Tiling fits_any_device{32, 32, 8, 4, 4};

std::vector<Tiling> candidates_for(const Target& target, Dialect dialect,
                                   const GemmProblem& problem) {
  const bool is_nvidia = target.vendor == Vendor::nvidia;
  // Elsewhere a unit may have only 64 KiB, and deeper tiles of f64 would leave it one group.
  if (problem.type == DType::f64 && !is_nvidia) return {{64, 64, 8, 8, 4}, fits_any_device};

  std::vector<Tiling> tilings;
  if (problem.type != DType::f64) {  // which takes twice the registers
    if (is_nvidia)
      tilings.push_back(best_on_nvidia(dialect, target.features.wgsl, !is_row_major(problem.b)));
    tilings.insert(tilings.end(), {{128, 64, 8, 8, 8}, {64, 128, 8, 8, 8}});
  }
  const int early = is_nvidia && dialect != Dialect::wgsl ? 1 : 0;
  for (const auto& [rows, columns] : {std::pair{64, 64}, {32, 64}, {16, 64}, {32, 32}}) {
    tilings.push_back({rows, columns, 16, rows == 64 ? 8 : 4, 4, /*k_lanes=*/2,
                       /*sum_lanes=*/early != 0 ? 1 : quad, early, /*guarded=*/early});
  }
  if (is_half(problem.type)) {
    for (Tiling& tiling : tilings) tiling.k_lanes = quad;
  }
  return tilings;
}

/// How many groups the busiest unit gets.
double turns_of(const Target& target, const GemmProblem& problem, const Tiling& tiling,
                u64 groups) {
  const u64 units = units_to_fill(target);
  // If the units are only guessed at, there is no telling where a late wave ends.
  if (target.compute_units == 0 && element_count(problem.c) >= 4 * units * 128 * 128)
    return static_cast<double>(groups) / static_cast<double>(units);
  const u64 turns = ceil_div(groups, units);
  // Large groups start and end in pairs, so a last wave takes as long as a whole one.
  const bool is_paired = turns > 1 && tiling.block_m * tiling.block_n >= 64 * 64;
  return static_cast<double>(is_paired ? round_up(turns, 2) : turns);
}

/// A guess at the time, in the cycles of a unit that does 128 multiply-adds in each. Its constants
/// are fitted to an H200.
double cycles(const Target& target, const GemmProblem& problem, const Tiling& tiling, u64 slices) {
  constexpr double per_line = 0.113;   // to load one element of a tile, and share it
  constexpr double ends = 32;          // a group's start and its stores, as a depth of k
  constexpr double per_launch = 3000;  // of the kernel that adds slices
  constexpr double per_part = 0.5;     // for a unit to add one element of a slice
  constexpr double sums_in_a_unit = 32'768;

  const u64 units = units_to_fill(target);
  const int area = tiling.block_m * tiling.block_n;
  const u64 tiles = ceil_div(problem.m(), narrow<u64>(tiling.block_m)) *
                    ceil_div(problem.n(), narrow<u64>(tiling.block_n)) * problem.batch();
  const double turns = turns_of(target, problem, tiling, tiles * slices);
  const double busy = area / 128.0 + (tiling.block_m + tiling.block_n) * per_line;
  // A tile's loads take this long, from a cache that holds A and B or else from memory.
  const u64 elements = saturating_add(element_count(problem.a), element_count(problem.b));
  const double latency = elements <= 16 * mib / size_of(problem.type) ? 400 : 1000;
  // Only the groups that are on a unit together hide that from each other.
  const double together = std::min(turns, std::max(sums_in_a_unit / area, 1.0));
  const double per_k = turns * std::hypot(busy, latency / tiling.block_k / together);
  const double time = per_k * (static_cast<double>(ceil_div(problem.k(), slices)) + ends);
  if (slices == 1) return time;
  const auto parts = static_cast<double>(element_count(problem.c) * slices);
  return time + per_launch + per_part * parts / static_cast<double>(units);
}

}  // namespace

Space tiling_space() { return knobs().space(); }

Tiling to_tiling(const Config& config) { return knobs().read(config); }

Config to_config(const Tiling& tiling) { return knobs().write(tiling); }

std::optional<std::string> check_tiling(const Target& target, DType type, const Tiling& tiling) {
  if (tiling.thread_rows() % 4 != 0 || tiling.thread_columns() % 8 != 0) {
    return fmt::format("warps of 4x8 threads do not cover a block of {}x{} threads",
                       tiling.thread_rows(), tiling.thread_columns());
  }
  for (const int extent : {tiling.block_m, tiling.block_n}) {
    const int quads = extent / quad;
    if (tiling.threads() % quads != 0 || quads * tiling.block_k % tiling.threads() != 0) {
      return fmt::format("{} threads cannot share the loading of a {}x{} tile evenly",
                         tiling.threads(), extent, tiling.block_k);
    }
  }
  return check_group(target, {narrow<u32>(tiling.threads())}, shared_bytes(type, tiling));
}

bool is_promising(const Target& target, const RowMajorGemm& problem, const Tiling& tiling) {
  if (tiling.resident != 0 && is_shader(target.dialect.value_or(Dialect::glsl))) return false;
  // OpenCL's -cl-nv-maxrregcount is ignored for a kernel that declares its group's size.
  if (tiling.resident != 0 && target.dialect == Dialect::opencl) return false;

  // A tile takes loads only as wide as gives every thread a share, and only if they are aligned.
  const int lines = std::max(is_row_major(problem.a) ? tiling.block_m : 0,
                             is_row_major(problem.b) ? 0 : tiling.block_n);
  if (tiling.k_lanes > 1 && (tiling.k_lanes > lines / quad * tiling.block_k / tiling.threads() ||
                             problem.k() % narrow<u64>(tiling.k_lanes) != 0)) {
    return false;
  }

  // No GPU has more than 255 words of registers for a thread, and few more than 64 Ki for a unit.
  const int staged = (tiling.block_m + tiling.block_n) * tiling.block_k / tiling.threads();
  const int values =
      tiling.thread_m * tiling.thread_n + 2 * (tiling.thread_m + tiling.thread_n) + staged;
  const int registers = values * narrow<int>(size_of(problem.sum_type()) / 4);
  return registers <= std::min(255, 65536 / (tiling.threads() * std::max(tiling.resident, 1)));
}

u64 slices_for(const Target& target, const RowMajorGemm& problem, const Tiling& tiling) {
  if (target.software) return 1;
  constexpr u64 least_depth = 64;
  const u64 most = std::min(most_slices(target, problem), problem.k() / least_depth);
  u64 best = 1;
  for (u64 slices = 2; slices <= most; slices += 1 + slices / 16) {
    if (cycles(target, problem, tiling, slices) < cycles(target, problem, tiling, best))
      best = slices;
  }
  return best;
}

Tiling default_tiling(const Target& target, const RowMajorGemm& problem) {
  // A software device pays for every unrolled line when it compiles, and has few registers.
  if (target.software || !target.dialect) return fits_any_device;

  std::vector<Tiling> candidates = candidates_for(target, *target.dialect, problem);
  std::erase_if(candidates, [&](const Tiling& tiling) {
    return check_tiling(target, problem.type, tiling).has_value();
  });
  if (candidates.empty()) return fits_any_device;
  return std::ranges::min(candidates, {}, [&](const Tiling& tiling) {
    return cycles(target, problem, tiling, slices_for(target, problem, tiling));
  });
}

}  // namespace isotach::kernels
