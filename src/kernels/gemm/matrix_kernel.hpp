#pragma once

#include <algorithm>
#include <memory>

#include "emit/source.hpp"
#include "kernels/gemm/launches.hpp"

namespace isotach::kernels {

/// Tiles are moved and kept in chunks of 16 bytes: this many of A's or B's numbers.
inline constexpr int chunk = 8;

/// A tile in shared memory, which lies as it does in its operand.
struct TileLayout {
  int rows = 0;
  int width = 0;  ///< In chunks.

  TileLayout(int lines, int depth, bool along_k)
      : rows(along_k ? lines : depth), width((along_k ? depth : lines) / chunk) {}

  /// Odd, so that the eight rows that a fragment reads at once are in different banks.
  int stride() const { return width + 1; }
  int size() const { return rows * stride(); }
};

/// How the matrix kernel divides a product among groups and subgroups.
struct MatrixTiling {
  // A group computes tile_m x tile_n elements of C, from tile_k columns of A and rows of B at a
  // time. Each of its subgroups computes warp_m x warp_n of them.
  int tile_m = 0;
  int tile_n = 0;
  int tile_k = 0;
  int warp_m = 0;
  int warp_n = 0;
  /// Two save a barrier in each step. One leaves room for larger tiles, which is worth more.
  int stages = 1;

  int subgroups() const { return tile_m / warp_m * (tile_n / warp_n); }

  friend auto operator<=>(const MatrixTiling&, const MatrixTiling&) = default;
};

/// All that the matrix kernel's text depends on. Sizes are not among it: they are arguments.
struct MatrixKernel {
  GemmForm form{};
  MatrixUnits units;
  MatrixTiling tiling;
  Storage a;  ///< Its lanes are 1, 2, 4 or 8 here, whichever way it lies.
  Storage b;
  int c_lanes = 1;
  /// A layer's products come between the two barriers. That gains 2% on Vulkan, and costs Dawn 15%.
  bool overlaps_stores = false;

  int threads() const { return tiling.subgroups() * units.subgroup_size; }
  TileLayout a_tile() const { return {tiling.tile_m, tiling.tile_k, a.along_k}; }
  TileLayout b_tile() const { return {tiling.tile_n, tiling.tile_k, b.along_k}; }
  /// One row of a subgroup's fragments of sums, each of which takes the room of two of A's numbers.
  TileLayout strip() const { return {units.m, 2 * tiling.warp_n, true}; }

  int stage_chunks() const { return a_tile().size() + b_tile().size(); }
  /// The strips take the place of the tiles when the sums are done.
  int shared_chunks() const {
    return std::max(tiling.stages * stage_chunks(), tiling.subgroups() * strip().size());
  }

  std::shared_ptr<const ir::Kernel> trace() const;

  friend auto operator<=>(const MatrixKernel&, const MatrixKernel&) = default;
};

}  // namespace isotach::kernels
