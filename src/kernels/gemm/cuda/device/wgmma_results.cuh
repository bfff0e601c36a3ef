#pragma once

// A warp's share of a finished tile, on its way to C.
//
// wgmma leaves a thread two neighbours in each of two rows for every 8 columns. They are rounded
// and held in registers, which frees the sums for the next tile. Then they go out in chunks of 16
// rows by 128 bytes, through shared memory so that the stores are wide.
//
// Constants: Result, reads_c, tile_n, strips; c_is_transposed, if its columns are contiguous; and
// c_lanes, of which the length of its lines and its strides are multiples.

#include "wgmma_schedule.cuh"

constexpr int chunk_rows = 16;
constexpr int chunk_columns = 128 / sizeof(Result);
constexpr int chunks_across = ceil_div(tile_n, chunk_columns);
constexpr int chunks = strips * chunks_across;

/// One strip is 64 rows, and an instruction's worth of sums.
using Sums = f32[strips][tile_n / 2];

/// A chunk as it will lie in C. The padding puts neighbouring lines in other banks.
struct alignas(16) Staging {
  static constexpr int lines = c_is_transposed ? chunk_columns : chunk_rows;
  static constexpr int length = c_is_transposed ? chunk_rows : chunk_columns;

  Result at[lines][length + (c_is_transposed ? 16 / sizeof(Result) : 8)];
};

/// Two neighbours in C. 16-bit ones are a word, or the compiler would give each a register.
template <class T>
struct PairOf {
  u32 word;

  __device__ static PairOf rounded(f32 low, f32 high) { return {narrow_pair<T>(low, high)}; }
  __device__ static PairOf of(T low, T high) { return {low.bits | u32{high.bits} << 16}; }
  __device__ T operator[](int i) const { return {u16(word >> 16 * i)}; }
};

template <>
struct alignas(8) PairOf<f32> {
  f32 at[2];

  __device__ static PairOf rounded(f32 low, f32 high) { return {low, high}; }
  __device__ static PairOf of(f32 low, f32 high) { return {low, high}; }
  __device__ f32 operator[](int i) const { return at[i]; }
};

class Results {
  using Pair = PairOf<Result>;
  using Vector = Pack<Result, c_lanes>;
  static constexpr int groups = tile_n / 8;
  static constexpr int chunk_groups = chunk_columns / 8;

 public:
  /// Where in C a warp's share starts, and how much of C lies beyond.
  struct Corner {
    Result* start = nullptr;
    int rows = 0;
    int columns = 0;
  };

  __device__ Results(const GemmArguments& gemm, Result* c, Staging& staging, int first_row)
      : gemm_(gemm), c_(c), staging_(staging), first_row_(first_row) {}

  __device__ Corner corner_of(const Tile& tile) const {
    const int row = tile.row + first_row_;
    return {c_ + tile.result * gemm_.c.matrix + offset(row, tile.column), gemm_.m - row,
            min(gemm_.n - tile.column, tile_n)};
  }

  /// Sends a chunk of the finished tile on its way.
  __device__ void store(int chunk) {
    const int row = chunk / chunks_across * 64;
    const int column = chunk % chunks_across * chunk_columns;
    if (row >= held_at_.rows || column >= held_at_.columns) return;
    for_each_pair(chunk, [&](Pair& pair, int i, int j, int, int) {
      if constexpr (c_is_transposed) {
        staging_.at[j % chunk_columns][i % 64] = pair[0];
        staging_.at[j % chunk_columns + 1][i % 64] = pair[1];
      } else {
        reinterpret_cast<Pair&>(staging_.at[i % 64][j % chunk_columns]) = pair;
      }
    });
    __syncwarp();
    const int rows = held_at_.rows - row;
    const int columns = held_at_.columns - column;
    copy_out(held_at_.start + offset(row, column), c_is_transposed ? columns : rows,
             c_is_transposed ? rows : columns);
    __syncwarp();
  }

  __device__ void store_all() {
#pragma unroll
    for (int chunk = 0; chunk < chunks; ++chunk) store(chunk);
  }

  /// Loads what C holds now into the registers of a chunk that has been stored.
  __device__ void fetch_old(int chunk, const Corner& corner) {
    if constexpr (reads_c) {
      for_each_pair(chunk,
                    [&](Pair& pair, int i, int j, int, int) { pair = load_pair(corner, i, j); });
    }
  }

  /// Takes over a tile's sums, after `fetch_old` for each chunk.
  __device__ void hold(const Sums& sums, const Corner& corner, f32 alpha, f32 beta) {
#pragma unroll
    for (int chunk = 0; chunk < chunks; ++chunk) hold(chunk, sums, alpha, beta);
    held_at_ = corner;
  }

  /// The same, where there are not registers enough for all of C beside the sums.
  __device__ void fetch_old_and_hold(const Sums& sums, const Corner& corner, f32 alpha, f32 beta) {
#pragma unroll
    for (int chunk = 0; chunk < chunks; ++chunk) {
      fetch_old(chunk, corner);
      hold(chunk, sums, alpha, beta);
    }
    held_at_ = corner;
  }

 private:
  /// Gives `visit` each pair of a chunk, its row and column, and its place among the sums. The
  /// chunk may be known only at run time, and each register is still named by constants.
  template <class Visit>
  __device__ void for_each_pair(int chunk, const Visit& visit) {
#pragma unroll
    for (int candidate = 0; candidate < chunks; ++candidate) {
      if (candidate != chunk) continue;
      const int strip = candidate / chunks_across;
#pragma unroll
      for (int i = 0; i < 2 * chunk_groups; ++i) {
        const int pair = candidate % chunks_across * 2 * chunk_groups + i;
        if (pair >= 2 * groups) break;
        visit(held_[strip][pair], strip * 64 + pair % 2 * 8 + lane() / 4,
              pair / 2 * 8 + lane() % 4 * 2, strip, 2 * pair);
      }
    }
  }

  __device__ void hold(int chunk, const Sums& sums, f32 alpha, f32 beta) {
    for_each_pair(chunk, [&](Pair& pair, int, int, int strip, int first) {
      f32 values[] = {alpha * sums[strip][first], alpha * sums[strip][first + 1]};
      if constexpr (reads_c) {
        values[0] += beta * widen(pair[0]);
        values[1] += beta * widen(pair[1]);
      }
      pair = Pair::rounded(values[0], values[1]);
    });
  }

  __device__ i64 offset(int row, int column) const {
    return c_is_transposed ? column * gemm_.c.line + row : row * gemm_.c.line + column;
  }

  __device__ Pair load_pair(const Corner& corner, int row, int column) const {
    const Result* const from = corner.start + offset(row, column);
    if (row >= corner.rows || column >= corner.columns) return {};
    if constexpr (c_lanes > 1 && !c_is_transposed) return *reinterpret_cast<const Pair*>(from);
    return Pair::of(*from, column + 1 < corner.columns ? from[offset(0, 1)] : Result{});
  }

  /// Of the staged chunk, what lies within so many lines of such a length.
  __device__ void copy_out(Result* to, int lines, int length) const {
    constexpr int per_line = Staging::length / c_lanes;
    constexpr int across = per_line < 32 ? per_line : 32;
    const int line = lane() / across;
    const int element = lane() % across * c_lanes;
    to += line * gemm_.c.line + element;
#pragma unroll
    for (int i = 0; i < Staging::lines; i += 32 / across) {
#pragma unroll
      for (int j = 0; j < Staging::length; j += across * c_lanes) {
        const auto vector = reinterpret_cast<const Vector&>(staging_.at[line + i][element + j]);
        if (line + i >= lines || element + j >= length) continue;
        auto* const place = reinterpret_cast<Vector*>(to + i * gemm_.c.line + j);
        if constexpr (sizeof(Vector) == 16) {
          // Whole sectors are the first to leave L2, and A and B stay.
          __stcs(reinterpret_cast<uint4*>(place), reinterpret_cast<const uint4&>(vector));
        } else {
          *place = vector;
        }
      }
    }
  }

  __device__ static int lane() { return threadIdx.x % 32; }

  const GemmArguments& gemm_;
  Result* c_;
  Staging& staging_;
  int first_row_;
  Corner held_at_;
  Pair held_[strips][2 * groups];
};
