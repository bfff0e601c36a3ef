#pragma once

// Two ways to copy one tile of an operand after another, along k, to where a `Staged` keeps them.
// What is past the end of k becomes zeros. Lines past the last may hold anything, as their sums
// are not stored.

#include "async_copy.cuh"
#include "fma_operand.cuh"
#include "tma.cuh"

/// Where an operand's first tile starts, and how many lines it has.
struct Corner {
  int matrix;
  int line;
  int k;
  int lines;
};

/// Hopper's copy engine, which takes no turns from the FFMAs. One thread drives it.
template <class Tile>
class BoxCopier {
 public:
  using Source = TensorMap;
  static constexpr int box_bytes = 4 * Tile::size;

  __device__ BoxCopier(const TensorMap& map, const Strides& strides, const Corner& corner)
      : map_(map), matrix_(strides.matrix == 0 ? 0 : corner.matrix), line_(corner.line) {
    if (threadIdx.x == 0) prefetch(map);
  }

  /// Along k, the box takes the padding from the next tile.
  __device__ void copy_box_at(f32* stage, int k, Barrier& landed) const {
    copy_box(stage, map_, Tile::along_k ? k : line_, Tile::along_k ? line_ : k, matrix_, landed);
  }

 private:
  const TensorMap& map_;
  int matrix_;
  int line_;
};

/// Each thread copies `unit` elements at a time: 4, or 1 to take any alignment or turn the tile.
/// In global memory a tile is `height` pieces of `width` neighbours, which the threads go over in a
/// patch of `down` by `across`.
template <class Tile, int unit>
class ThreadCopier {
 public:
  using Source = const f32*;
  static constexpr int box_bytes = 0;

  __device__ ThreadCopier(const f32* from, const Strides& strides, const Corner& corner)
      : x_(threadIdx.x % across * unit), y_(threadIdx.x / across), lines_(corner.lines) {
    const int x = (along_k ? corner.k : corner.line) + x_;
    const int y = (along_k ? corner.line : corner.k) + y_;
    from_ = __cvta_generic_to_global(from + corner.matrix * strides.matrix + y * strides.line + x);
    patch_bytes_ = opaque(u64(4 * down * strides.line));
    tile_bytes_ = 4 * (along_k ? tile_k : tile_k * strides.line);
    to_ = opaque(u32(bytes_to(x_, y_)));
  }

  __device__ void copy_next(const f32* stage, int k_left) {
    const u32 to = opaque(shared_address(stage) + to_);
    if (k_left >= tile_k && lines_ == Tile::lines) {
      copy_units(to, Tile::lines, true);
    } else if (k_left >= tile_k && (along_k || lines_ % unit == 0)) {
      copy_units(to, lines_ - (along_k ? y_ : x_), false);
    } else {
      copy_ragged(to, along_k ? k_left : lines_, along_k ? lines_ : k_left);
    }
    from_ += tile_bytes_;
  }

 private:
  static constexpr bool along_k = Tile::comes_along_k;
  static constexpr int width = along_k ? tile_k : Tile::lines;
  static constexpr int height = along_k ? Tile::lines : tile_k;
  static constexpr int widest = unit == 4 || along_k != Tile::along_k ? 8 : 32;
  static constexpr int across = along_k && width / unit < widest ? width / unit : widest;
  static constexpr int down = threads / across;

  __device__ static constexpr int bytes_to(int x, int y) {
    return 4 * (along_k ? Tile::place(y, x) : Tile::place(x, y));
  }

  __device__ static const f32* element(u64 address, int x) {
    return reinterpret_cast<const f32*>(address) + x;
  }

  /// Only the last patch in each direction can overhang, so this is mostly known when compiling.
  __device__ bool is_in_tile(int x, int y) const {
    return (x + across * unit <= width || x_ < width - x) &&
           (y + down <= height || y_ < height - y);
  }

  __device__ void copy_units(u32 to, int own_lines, bool is_whole) const {
    u64 from = from_;
#pragma unroll
    for (int y = 0; y < height; y += down, from = opaque(from + patch_bytes_)) {
#pragma unroll
      for (int x = 0; x < width; x += across * unit) {
        if (is_in_tile(x, y) && (is_whole || (along_k ? y : x) < own_lines))
          copy_async<4 * unit>(to + bytes_to(x, y), element(from, x));
      }
    }
  }

  __device__ void copy_ragged(u32 to, int valid_width, int valid_height) const {
    u64 from = from_;
#pragma unroll 1
    for (int y = 0; y < height - y_; y += down, from = opaque(from + patch_bytes_)) {
#pragma unroll
      for (int x = 0; x < width; x += across * unit) {
        const int valid = y_ + y < valid_height ? max(0, min(unit, valid_width - x_ - x)) : 0;
        if (is_in_tile(x, 0))
          copy_async<4 * unit>(to + bytes_to(x, y), element(from, x), 4 * valid);
      }
    }
  }

  int x_;
  int y_;
  int lines_;
  u64 from_;
  u64 patch_bytes_;
  u64 tile_bytes_;
  u32 to_;
};

/// A unit of 0 stands for the copy engine.
template <class Tile, int unit>
struct CopierFor {
  using Type = ThreadCopier<Tile, unit>;
};

template <class Tile>
struct CopierFor<Tile, 0> {
  using Type = BoxCopier<Tile>;
};
