#include "kernels/gemm/cuda/wgmma_tiling.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace isotach::kernels::cuda {
namespace {

constexpr int most_stages = 16;
constexpr u64 row_bytes = 128;

/// Of a thread's 232 registers, what is left for sums and results.
constexpr int most_values = 192;

int sums_of(const Product& product, const WgmmaTiling& tiling) {
  return tiling.strips() * tiling.tile_n / 2 * (product.low ? 3 : 1);
}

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
      {"tail", &WgmmaTiling::tail, {0, 1, 2}},
  };
  return knobs;
}

std::optional<std::array<Product, 2>> cut_tail(const Target& target, const Product& product,
                                               const WgmmaTiling& tiling) {
  if (tiling.tail == 0 || tiling.slices > 1 || product.batch() > 1 || product.low)
    return std::nullopt;
  const bool cuts_rows = tiling.tail == 1;
  const auto unit =
      narrow<u64>(cuts_rows == (tiling.swapped == 0) ? tiling.tile_m * tiling.cluster_m
                                                     : tiling.tile_n * tiling.cluster_n);
  const u64 extent = cuts_rows ? product.m() : product.n();
  const u64 tiles = cluster_tiles(as_seen_by(tiling, product), tiling);
  const u64 in_whole_waves = round_down(tiles, resident_clusters(target, tiling));
  const u64 kept = in_whole_waves / (tiles / ceil_div(extent, unit)) * unit;
  if (kept == 0 || kept >= extent) return std::nullopt;

  const auto part = [&](u64 first, u64 count) {
    Product some = product;
    const auto take = cuts_rows ? some_rows : some_columns;
    for (Matrices* matrices : {cuts_rows ? &some.a : &some.b, &some.c})
      matrices->layout = take(matrices->layout, first, count);
    return some;
  };
  return {{part(0, kept), part(kept, extent - kept)}};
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

bool defers_stores(const Product& product, const WgmmaTiling& tiling) {
  const u32 size = tiling.slices > 1 ? sizeof(f32) : size_of(product.c.type);
  const int results = tiling.strips() * tiling.tile_n / 2 * narrow<int>(size) / 4;
  return !reads_a_into_registers(product) && sums_of(product, tiling) + results <= most_values;
}

u64 resident_clusters(const Target& target, const WgmmaTiling& tiling) {
  return std::max<u64>(target.compute_units / narrow<u64>(tiling.cluster_size()), 1);
}

u64 cluster_tiles(const Product& product, const WgmmaTiling& tiling) {
  return product.tiles(narrow<u64>(tiling.tile_m * tiling.cluster_m),
                       narrow<u64>(tiling.tile_n * tiling.cluster_n));
}

std::optional<std::string> check_tiling(const Target& target, const Product& product,
                                        const WgmmaTiling& tiling) {
  const Product seen = as_seen_by(tiling, product);
  if (tiling.cluster_size() > 2) return "a cluster has at most two tiles";
  if (const int sums = sums_of(seen, tiling); sums > most_values)
    return fmt::format("a thread would hold {} sums, and has room for {}", sums, most_values);
  const u64 bytes = shared_bytes_of(seen, tiling, stages_of(target, seen, tiling));
  if (bytes <= target.limits.dynamic_shared_bytes) return std::nullopt;
  return fmt::format("a group needs {} bytes of shared memory, and {} has {}", bytes, target.name,
                     target.limits.dynamic_shared_bytes);
}

}  // namespace isotach::kernels::cuda
