#pragma once

// The two kinds of worker in `small`. Each sums part_m x part_n of a tile, `step` of k at a time.

#include "mma_instructions.cuh"

constexpr int parts_down = tile_m / part_m;
constexpr int parts_across = tile_n / part_n;

/// One thread, with ordinary arithmetic.
template <class TileA, class TileB>
struct ThreadWorker {
  static constexpr int lanes = 1;
  static constexpr int step = sizeof(Element) == 8 ? 2 : 4;

  // Shared memory serves a wide load twice as fast if the threads agree in pairs, which in this
  // order they do for both operands.
  static constexpr int pair = parts_down > 1 ? 2 : 1;
  const int matrix;
  const int first_k;
  const int down;
  const int across;
  Sum sums[part_m][part_n] = {};

  __device__ ThreadWorker(u32 matrix, u32 way, u32 part)
      : matrix(matrix),
        first_k(way * step),
        down(part % pair + part / (pair * parts_across) * pair),
        across(part / pair % parts_across) {}

  /// Row or column `i` of a part. Parts interleave, so that their loads are in different banks.
  template <class Tile, int parts>
  __device__ static int index(int part, int i) {
    constexpr int run = Tile::along_k ? 1 : step;
    return (i / run * parts + part) * run + i % run;
  }

  template <class Tile, int parts, int count>
  __device__ void load(Sum (&values)[count][step], const Element* tile, int part, int k) const {
    const u32 own = Tile::offset(matrix, index<Tile, parts>(part, 0), first_k);
#pragma unroll
    for (int load = 0; load < count; ++load) {
      const int i = Tile::along_k ? load : load / step * step;
      const int d = Tile::along_k ? 0 : load % step;
      const auto run = *reinterpret_cast<const Pack<Element, step>*>(
          tile + Tile::joined(own, Tile::offset(0, index<Tile, parts>(0, i), k + d)));
#pragma unroll
      for (int e = 0; e < step; ++e)
        (Tile::along_k ? values[i][e] : values[i + e][d]) = widen(run.at[e]);
    }
  }

  __device__ void multiply(const Element* tile_a, const Element* tile_b, int k) {
    Sum a[part_m][step];
    Sum b[part_n][step];
    load<TileA, parts_down>(a, tile_a, down, k);
    load<TileB, parts_across>(b, tile_b, across, k);
#pragma unroll
    for (int d = 0; d < step; ++d) {
#pragma unroll
      for (int i = 0; i < part_m; ++i) {
#pragma unroll
        for (int j = 0; j < part_n; ++j) sums[i][j] += a[i][d] * b[j][d];
      }
    }
  }

  __device__ void store(Sum* tile, int pitch) const {
    constexpr int run = TileB::along_k ? 1 : step;
#pragma unroll
    for (int i = 0; i < part_m; ++i) {
      Sum* row = tile + index<TileA, parts_down>(down, i) * pitch;
#pragma unroll
      for (int j = 0; j < part_n; j += run) {
        Pack<Sum, run> values;
#pragma unroll
        for (int e = 0; e < run; ++e) values.at[e] = sums[i][j + e];
        *reinterpret_cast<Pack<Sum, run>*>(row + index<TileB, parts_across>(across, j)) = values;
      }
    }
  }
};

/// One warp, with the tensor cores, for 16-bit types.
template <class TileA, class TileB>
struct WarpWorker {
  static constexpr int lanes = 32;
  static constexpr int step = 16;

  const int lane = threadIdx.x % 32;
  const int matrix;
  const int first_k;
  const int first_row;
  const int first_column;
  f32 sums[ceil_div(part_m, 16)][ceil_div(part_n, 8)][4] = {};

  __device__ WarpWorker(u32 matrix, u32 way, u32 part)
      : matrix(matrix),
        first_k(way * step),
        first_row(part / parts_across * part_m),
        first_column(part % parts_across * part_n) {}

  /// A step of 16 rows of A, or columns of B, from `index` on, in the order that mma wants them.
  template <class Tile, bool is_a>
  __device__ void load(u32 (&blocks)[4], const Element* tile, int index, int k) const {
    const int fast = lane / 8 % 2 * 8;
    const int slow = lane / 16 * 8;
    const int own_index = is_a ? first_row + fast : first_column + slow;
    const int own_k = first_k + (is_a ? slow : fast);
    const u32 own = Tile::along_k ? Tile::offset(matrix, own_index + lane % 8, own_k)
                                  : Tile::offset(matrix, own_index, own_k + lane % 8);
    load_blocks<!Tile::along_k>(
        blocks, shared_address(tile + Tile::joined(own, Tile::offset(0, index, k))));
  }

  __device__ void multiply(const Element* tile_a, const Element* tile_b, int k) {
    u32 a[ceil_div(part_m, 16)][4];
#pragma unroll
    for (int i = 0; i < part_m / 16; ++i) load<TileA, true>(a[i], tile_a, i * 16, k);
#pragma unroll
    for (int j = 0; j < part_n / 16; ++j) {
      u32 b[4];
      load<TileB, false>(b, tile_b, j * 16, k);
#pragma unroll
      for (int i = 0; i < part_m / 16; ++i) {
        multiply_add<Element>(sums[i][2 * j], a[i], {b[0], b[1]});
        multiply_add<Element>(sums[i][2 * j + 1], a[i], {b[2], b[3]});
      }
    }
  }

  __device__ void store(Sum* tile, int pitch) const {
    tile += (first_row + lane / 4) * pitch + first_column + lane % 4 * 2;
#pragma unroll
    for (int i = 0; i < part_m / 8; ++i) {
#pragma unroll
      for (int j = 0; j < part_n / 8; ++j) {
        const f32* two = sums[i / 2][j] + i % 2 * 2;
        *reinterpret_cast<Pack<Sum, 2>*>(tile + i * 8 * pitch + j * 8) = {two[0], two[1]};
      }
    }
  }
};

template <bool on_tensor_cores, class TileA, class TileB>
struct WorkerFor {
  using Type = ThreadWorker<TileA, TileB>;
};

template <class TileA, class TileB>
struct WorkerFor<true, TileA, TileB> {
  using Type = WarpWorker<TileA, TileB>;
};
