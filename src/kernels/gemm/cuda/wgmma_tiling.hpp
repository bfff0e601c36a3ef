#pragma once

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

  int consumers() const { return tile_m == 64 ? 1 : 2; }
  int strips() const { return tile_m / 64 / consumers(); }
  int cluster_size() const { return cluster_m * cluster_n; }
};

/// A stage is 128 bytes deep.
inline int wgmma_tile_k(const Product& product) {
  return narrow<int>(128 / size_of(product.a.type));
}

const Knobs<WgmmaTiling>& wgmma_knobs();

/// The product as the kernel is given it, but for C, which stays. The next three take that.
Product as_seen_by(const WgmmaTiling& tiling, const Product& product);

/// As many as fit.
int stages_of(const Target& target, const Product& product, const WgmmaTiling& tiling);
u64 shared_bytes_of(const Product& product, const WgmmaTiling& tiling, int stages);

/// How many clusters' worth of tiles there are.
u64 cluster_tiles(const Product& product, const WgmmaTiling& tiling);

std::optional<std::string> check_tiling(const Target& target, const Product& product,
                                        const WgmmaTiling& tiling);

/// From a model of waves, tensor cores, L2 and memory. It is good for ranking tilings.
double estimated_seconds(const Target& target, const Product& product, const WgmmaTiling& tiling);

WgmmaTiling best_estimated_tiling(const Target& target, const Product& product);

}  // namespace isotach::kernels::cuda
