#include "kernels/gemm/tiling.hpp"

#include <array>
#include <vector>

#include <fmt/format.h>

namespace isotach::kernels {
namespace {

struct Knob {
  const char* name;
  int Tiling::* member;
  std::vector<int> values;
};

const std::vector<Knob>& knobs() {
  static const std::vector<Knob> all{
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
  return static_cast<u64>(2 * tiling.block_k * row) * size_of(type);
}

constexpr Tiling large{128, 128, 8, 8, 8};
constexpr Tiling large_in_16_kib{128, 64, 8, 8, 8};
constexpr Tiling medium{64, 64, 16, 4, 4, 4};
constexpr Tiling small{32, 32, 8, 4, 4};

}  // namespace

Space tiling_space() {
  Space space;
  for (const Knob& knob : knobs()) space[knob.name] = knob.values;
  return space;
}

Tiling to_tiling(const Config& config) {
  Tiling tiling;
  for (const Knob& knob : knobs()) tiling.*knob.member = config.at(knob.name);
  return tiling;
}

Config to_config(const Tiling& tiling) {
  Config config;
  for (const Knob& knob : knobs()) config[knob.name] = tiling.*knob.member;
  return config;
}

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

Tiling default_tiling(const Target& target, const RowMajorGemm& problem) {
  // A software device pays for every unrolled line when it compiles, and has few registers.
  if (target.software) return small;

  // Large tiles reuse more, but only pay when there are enough of them to fill a large GPU.
  const u64 large_tiles = saturating_multiply(
      problem.batch(), saturating_multiply(ceil_div(problem.m(), 128), ceil_div(problem.n(), 128)));
  std::vector<Tiling> candidates{medium, small};
  if (large_tiles >= 100 && problem.type == DType::f32) {
    candidates.insert(candidates.begin(), {large, large_in_16_kib});
  }
  for (const Tiling& tiling : candidates) {
    if (!check_tiling(target, problem.type, tiling)) return tiling;
  }
  return small;
}

}  // namespace isotach::kernels
