#include "kernels/gemm/cuda/wgmma_tiling.hpp"

#include <algorithm>
#include <limits>
#include <vector>

#include <fmt/format.h>

namespace isotach::kernels::cuda {
namespace {

constexpr int most_stages = 16;
constexpr u64 row_bytes = 128;

u64 stage_bytes(const Product& product, const WgmmaTiling& tiling) {
  const bool has_panels = !product.b_along_k() && !product.is_tf32;
  const int lines = tiling.tile_m + (has_panels ? round_up(tiling.tile_n, 64) : tiling.tile_n);
  return narrow<u64>(lines) * row_bytes * (product.low ? 2 : 1);
}

}  // namespace

const Knobs<WgmmaTiling>& wgmma_knobs() {
  static const Knobs<WgmmaTiling> knobs{
      {"tile_m", &WgmmaTiling::tile_m, {64, 128, 256}},
      {"tile_n",
       &WgmmaTiling::tile_n,
       {16, 32, 48, 64, 80, 96, 112, 128, 144, 160, 176, 192, 208, 224, 240, 256}},
      {"cluster_m", &WgmmaTiling::cluster_m, {1, 2}},
      {"cluster_n", &WgmmaTiling::cluster_n, {1, 2}},
      {"slices", &WgmmaTiling::slices, {1, 2, 3, 4, 5, 6, 7, 8, 11, 13, 16, 22, 33, 44, 66, 132}},
      {"swapped", &WgmmaTiling::swapped, {0, 1}},
      {"band", &WgmmaTiling::band, {1, 4, 8, 16, 64}},
  };
  return knobs;
}

Product as_seen_by(const WgmmaTiling& tiling, const Product& product) {
  if (tiling.swapped == 0) return product;
  const auto flipped = [](Matrices matrices) {
    matrices.layout = transposed(matrices.layout);
    return matrices;
  };
  Product swapped = product;
  swapped.a = flipped(product.b);
  swapped.b = flipped(product.a);
  if (product.low) swapped.low = {flipped(product.low->b), flipped(product.low->a)};
  return swapped;
}

u64 shared_bytes_of(const Product& product, const WgmmaTiling& tiling, int stages) {
  constexpr u64 barriers = kib;
  const u64 staging = 3 * kib;
  return narrow<u64>(stages) * stage_bytes(product, tiling) +
         narrow<u64>(4 * tiling.consumers()) * staging + barriers;
}

int stages_of(const Target& target, const Product& product, const WgmmaTiling& tiling) {
  const u64 room = target.limits.dynamic_shared_bytes - shared_bytes_of(product, tiling, 0);
  return std::clamp(narrow<int>(room / stage_bytes(product, tiling)), 2, most_stages);
}

u64 cluster_tiles(const Product& product, const WgmmaTiling& tiling) {
  return product.tiles(narrow<u64>(tiling.tile_m * tiling.cluster_m),
                       narrow<u64>(tiling.tile_n * tiling.cluster_n));
}

std::optional<std::string> check_tiling(const Target& target, const Product& given,
                                        const WgmmaTiling& tiling) {
  const Product product = as_seen_by(tiling, given);
  if (tiling.cluster_size() > 2) return "a cluster has at most two tiles";
  const int sums = tiling.strips() * tiling.tile_n / 2 * (product.low ? 3 : 1);
  if (sums > 192) return fmt::format("a thread would hold {} sums, and has room for 192", sums);
  const u64 bytes = shared_bytes_of(product, tiling, stages_of(target, product, tiling));
  if (bytes <= target.limits.dynamic_shared_bytes) return std::nullopt;
  return fmt::format("a group needs {} bytes of shared memory, and {} has {}", bytes, target.name,
                     target.limits.dynamic_shared_bytes);
}

double estimated_seconds(const Target& target, const Product& given, const WgmmaTiling& tiling) {
  const Product product = as_seen_by(tiling, given);
  const auto real = [](auto value) { return static_cast<double>(value); };
  const u64 steps = ceil_div(ceil_div(product.k(), narrow<u64>(wgmma_tile_k(product))),
                             narrow<u64>(tiling.slices));
  const u64 tiles = cluster_tiles(product, tiling) * narrow<u64>(tiling.slices);
  const u64 waves =
      ceil_div(tiles, std::max<u64>(target.compute_units / narrow<u64>(tiling.cluster_size()), 1));
  const double parts = product.low ? 2 : 1;
  const double tensor = real(tiling.tile_m) / 64 *
                        std::max(2.0 * tiling.tile_n, 64.0 + tiling.tile_n) * (product.low ? 3 : 1);
  const double fetched = parts * 128 *
                         (std::min(real(product.m()), real(tiling.tile_m)) / tiling.cluster_n +
                          real(tiling.tile_n) / tiling.cluster_m);
  const double step = std::max(tensor, fetched / 32) + fetched / 400;
  const double out = real(product.m() * product.n() * product.batch());
  const double memory =
      (real(span_of(product.a.layout) + span_of(product.b.layout)) * size_of(product.a.type) +
       out * size_of(product.c.type)) /
      3e12;
  const double compute = real(waves) * (real(steps) * step + 300) / 1.7e9;
  double seconds = std::max(compute, memory) + 0.1 * compute +
                   real(tiling.tile_m * tiling.tile_n) * 4e-11 +
                   (tiling.cluster_size() > 1 ? 3e-7 : 0);
  if (tiling.slices > 1) seconds += 2.5e-6 + out * tiling.slices * 8 / 3e12;
  return seconds;
}

WgmmaTiling best_estimated_tiling(const Target& target, const Product& product) {
  const Space space = wgmma_knobs().space();
  WgmmaTiling best{64, 64};
  double least = std::numeric_limits<double>::infinity();
  for (const int tile_m : space.at("tile_m")) {
    for (const int tile_n : space.at("tile_n")) {
      for (const auto& [down, across] : {std::pair(1, 1), {2, 1}, {1, 2}}) {
        if (check_tiling(target, product, {tile_m, tile_n, down, across})) continue;
        if (tile_m * tile_n > 128 * 256) continue;
        for (const int slices : space.at("slices")) {
          const WgmmaTiling tiling{tile_m, tile_n, down, across, slices};
          const double seconds = estimated_seconds(target, product, tiling);
          if (seconds >= least) continue;
          least = seconds;
          best = tiling;
        }
      }
    }
  }
  return best;
}

}  // namespace isotach::kernels::cuda
