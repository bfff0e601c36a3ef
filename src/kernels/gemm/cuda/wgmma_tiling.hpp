#pragma once

#include <array>
#include <optional>

#include "kernels/gemm/cuda/product.hpp"
#include "kernels/knobs.hpp"

namespace isotach::kernels::cuda {

/// The tuning parameters of device/wgmma.cuh.
struct WgmmaTiling {
  int tile_m = 0;
  int tile_n = 0;
  /// Tiles in a cluster, down and across. Two above each other fetch their B once, and two side by
  /// side their A.
  int cluster_m = 1;
  int cluster_n = 1;
  int slices = 1;
  /// 1 works out the transpose, B' A'. tile_m and cluster_m then run along n, and the finer steps
  /// of tile_n serve m.
  int swapped = 0;
  int band = 8;  ///< Rows of clusters that are worked through together: see wgmma_schedule.cuh.
  /// 1 cuts off the rows of C that would leave the last wave part empty, and 2 the columns. They
  /// get a launch of their own, with the tiling that is estimated best for them.
  int tail = 0;

  int consumers() const { return tile_m == 64 ? 1 : 2; }
  int strips() const { return tile_m / 64 / consumers(); }
  int cluster_size() const { return cluster_m * cluster_n; }
};

/// A stage is 128 bytes deep.
inline int wgmma_tile_k(const Product& product) {
  return narrow<int>(128 / size_of(product.a.type));
}

const Knobs<WgmmaTiling>& wgmma_knobs();

/// What fills whole waves, and the tail. Nothing if the tiling has no tail or there is none to cut.
std::optional<std::array<Product, 2>> cut_tail(const Target& target, const Product& product,
                                               const WgmmaTiling& tiling);

/// The product as the kernel is given it, but for C, which stays. All below but check_tiling take
/// that.
Product as_seen_by(const WgmmaTiling& tiling, const Product& product);

/// As many as fit.
int stages_of(const Target& target, const Product& product, const WgmmaTiling& tiling);
u64 shared_bytes_of(const Product& product, const WgmmaTiling& tiling, int stages);

/// wgmma can transpose only 16-bit types, but its A may come from registers.
inline bool reads_a_into_registers(const Product& product) {
  return product.is_tf32 && !product.a_along_k();
}

/// Whether there are registers to hold a tile's results while the next tile is multiplied.
bool defers_stores(const Product& product, const WgmmaTiling& tiling);

/// How many clusters make a wave.
u64 resident_clusters(const Target& target, const WgmmaTiling& tiling);

/// How many clusters' worth of tiles there are.
u64 cluster_tiles(const Product& product, const WgmmaTiling& tiling);

std::optional<std::string> check_tiling(const Target& target, const Product& product,
                                        const WgmmaTiling& tiling);

}  // namespace isotach::kernels::cuda
