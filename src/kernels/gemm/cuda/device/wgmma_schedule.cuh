#pragma once

// Which tiles a block takes. Blocks stay until the work is done, and the clusters take turns.
//
// Constants: tile_m, tile_n, tile_k, cluster_m, cluster_n.

constexpr int cluster_size = cluster_m * cluster_n;

__device__ inline int rank_in_cluster() { return blockIdx.x % cluster_size; }

/// In a cluster, one tile may lie wholly outside C. Its block still loads its share for the other.
struct Tile {
  int row;
  int column;
  int matrix;  ///< Of A and B.
  int result;  ///< Of C, where each slice has its own.
  int first_k;
  int steps;
};

/// Clusters go down a band of `band` rows of them, column by column, and come back along the next
/// band. Those that run at one time then cover a squarish patch, whose operands fit in L2.
__device__ inline Tile tile_at(const WgmmaArguments& gemm, u32 index, u32 down, u32 across) {
  const u32 band = min(u32(gemm.band), down);
  const u32 result = index / (down * across);
  const u32 in_matrix = index % (down * across);
  const u32 nth_band = in_matrix / (band * across);
  const u32 in_band = in_matrix % (band * across);
  const u32 height = min(band, down - nth_band * band);
  const u32 row = nth_band * band + in_band % height;
  const u32 column = nth_band % 2 == 0 ? in_band / height : across - 1 - in_band / height;
  const int first_k = result % gemm.slices * gemm.slice_depth;
  return {int(row * cluster_m + rank_in_cluster() % cluster_m) * tile_m,
          int(column * cluster_n + rank_in_cluster() / cluster_m) * tile_n,
          int(result / gemm.slices),
          int(result),
          first_k,
          ceil_div(min(gemm.slice_depth, gemm.k - first_k), tile_k)};
}

/// A block's tiles, in order.
class Schedule {
 public:
  __device__ explicit Schedule(const WgmmaArguments& gemm)
      : gemm_(gemm),
        down_(ceil_div(gemm.m, tile_m * cluster_m)),
        across_(ceil_div(gemm.n, tile_n * cluster_n)),
        index_(blockIdx.x / cluster_size) {}

  __device__ bool is_done() const { return index_ >= down_ * across_ * gemm_.batch * gemm_.slices; }

  __device__ Tile take() {
    const Tile tile = tile_at(gemm_, index_, down_, across_);
    index_ += gridDim.x / cluster_size;
    return tile;
  }

 private:
  const WgmmaArguments& gemm_;
  u32 down_;
  u32 across_;
  u32 index_;
};
