#pragma once

// A tile of C goes through shared memory, so that it is read and written in aligned chunks of 16
// bytes along its rows, wherever those start.

#include "mma_tile.cuh"

constexpr int result_bytes = sizeof(Result);
using ResultLayout = Padded<tile_m, tile_n * result_bytes, 8 * result_bytes, !is_c_aligned>;

__device__ inline int skew_of(const Region& c, int row) { return is_c_aligned ? 0 : c.skew(row); }

/// Sets two neighbours in shared memory, which hold C if that is read.
__device__ inline void update_pair(Result* pair, Sum first, Sum second, Sum alpha, Sum beta) {
  using Pair = Pack<Result, 2>;
  first *= alpha;
  second *= alpha;
  if constexpr (reads_c) {
    const Pair old = is_c_aligned ? *reinterpret_cast<Pair*>(pair) : Pair{pair[0], pair[1]};
    first += beta * widen(old.at[0]);
    second += beta * widen(old.at[1]);
  }
  Pair rounded;
  if constexpr (result_bytes == 2) {
    reinterpret_cast<u32&>(rounded) = narrow_pair<Result>(first, second);
  } else {
    rounded = {narrow<Result>(first), narrow<Result>(second)};
  }
  if constexpr (is_c_aligned) {
    *reinterpret_cast<Pair*>(pair) = rounded;
  } else {
    pair[0] = rounded.at[0];
    pair[1] = rounded.at[1];
  }
}

/// Writes the chunks that are wholly within the region.
__device__ inline void write_chunks(const Region& c, const char* tile) {
  const Share<ResultLayout> share;
  const int byte = share.byte - skew_of(c, share.line);
  char* const to = const_cast<char*>(c.start) + (share.line * c.stride + byte);
  const char* const from = tile + ResultLayout::place(share.line, share.byte);
#pragma unroll
  for (int i = 0; i < share.count; ++i) {
    const int first = byte + share.along(i);
    if (share.line + share.down(i) >= c.lines || first < 0 || first + 16 > c.bytes) continue;
    *reinterpret_cast<uint4*>(to + share.down(i) * c.stride + share.along(i)) =
        *reinterpret_cast<const uint4*>(from + ResultLayout::place(share.down(i), share.along(i)));
  }
}

/// Writes what is before and after those in each row, an element to a thread.
__device__ inline void write_ends(const Region& c, const char* tile) {
  constexpr int per_row = 32 / result_bytes;
  const int first_row = threadIdx.x / per_row;
  const int skew = skew_of(c, first_row);
  const int head = (16 - skew) % 16;
  const int tail = max((skew + c.bytes) / 16 * 16 - skew, head);
  const int slot = threadIdx.x % per_row * result_bytes;
  const int byte = slot < 16 ? slot : tail + slot - 16;
  if (byte >= (slot < 16 ? min(head, c.bytes) : c.bytes)) return;

  char* const to = const_cast<char*>(c.start) + (first_row * c.stride + byte);
  const char* const from = tile + ResultLayout::place(first_row, skew + byte);
#pragma unroll
  for (int down = 0; down < tile_m; down += threads / per_row) {
    if (first_row + down >= c.lines) continue;
    *reinterpret_cast<Result*>(to + down * c.stride) =
        *reinterpret_cast<const Result*>(from + ResultLayout::place(down, 0));
  }
}

/// C = alpha sums + beta C, where this warp's sums start at (warp_row, warp_column) of the tile.
/// No thread may still be using `tile`.
template <int rows, int columns>
__device__ inline void write_tile(const Region& c, char* tile, const Sum (&sums)[rows][columns][4],
                                  int warp_row, int warp_column, Sum alpha, Sum beta) {
  if constexpr (reads_c) {
    copy_tile<ResultLayout, false>(shared_address(tile), c, 0, 1);
    commit_copies();
    wait_for_copies<0>();
    __syncthreads();
  }

  const int row = warp_row + threadIdx.x % 32 / 4;
  const int column = warp_column + threadIdx.x % 4 * 2;
  char* const own = tile + ResultLayout::place(row, column * result_bytes) + skew_of(c, row);
#pragma unroll
  for (int i = 0; i < 2 * rows; ++i) {
#pragma unroll
    for (int j = 0; j < columns; ++j) {
      const Sum* const pair = &sums[i / 2][j][i % 2 * 2];
      update_pair(reinterpret_cast<Result*>(own + ResultLayout::place(8 * i, 0)) + 8 * j, pair[0],
                  pair[1], alpha, beta);
    }
  }
  __syncthreads();

  write_chunks(c, tile);
  write_ends(c, tile);
}
