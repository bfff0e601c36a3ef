#pragma once

// An operand's share of one stage of `small`, and how it gets to shared memory.

#include "async_copy.cuh"
#include "thin.cuh"

/// As copy_async<16>, but through the first-level cache. Thousands of blocks that all read the same
/// few lines would queue for them at the second.
__device__ inline void copy_async_cached(u32 to, const void* from, int valid_bytes) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
               "r"(valid_bytes));
}

/// `side` rows of A or columns of B by tile_k, for each of a block's matrices. They lie as they do
/// in global memory, whose lines start on multiples of `alignment` bytes.
template <int side, bool is_along_k, int alignment, bool is_reused>
struct Tile {
  static constexpr bool along_k = is_along_k;
  static constexpr int lines = along_k ? side : tile_k;
  static constexpr int length = along_k ? tile_k : side;

  static constexpr int chunk = 16 / sizeof(Element);
  static constexpr int all_banks = 8 * chunk;
  static constexpr int size = ceil_div(matrices * lines * length, all_banks) * all_banks;

  static constexpr int widest = alignment / sizeof(Element);
  static constexpr int piece = widest < length ? widest : length;
  static constexpr int piece_bytes = piece * sizeof(Element);
  static constexpr int pieces = matrices * lines * length / piece;
  static constexpr int own_pieces = ceil_div(pieces, threads);

  /// Chunks trade places within 128 bytes, so that a column of them lies in different banks.
  /// Padding would do that too, but asynchronous copies to padded lines are slower.
  __device__ static constexpr u32 swizzled(u32 offset) {
    return offset ^ offset / (length > all_banks ? length : all_banks) % 8 * chunk;
  }

  /// The offset of row or column `index` at `k`.
  __device__ static constexpr u32 offset(u32 matrix, u32 index, u32 k) {
    return swizzled(matrix * lines * length + (along_k ? index * length + k : k * length + index));
  }

  /// The offset for the sum of two places that have no bit in common. Most of a constant `second`
  /// goes into the instruction.
  __device__ static constexpr u32 joined(u32 first, u32 second) {
    return (first ^ second % all_banks) + second / all_banks * all_banks;
  }

  /// Where a piece is, counting from the block's first.
  struct Spot {
    int matrix;
    int line;
    int element;

    __device__ constexpr explicit Spot(u32 index)
        : matrix(index / (length / piece) / lines),
          line(index / (length / piece) % lines),
          element(index % (length / piece) * piece) {}

    __device__ i64 in(Strides strides) const {
      return matrix * strides.matrix + line * strides.line + element;
    }
  };

  const Spot own{threadIdx.x};
  const Strides strides;
  const Element* const origin;  ///< Of this thread's first piece.
  const int matrices_left;
  const int side_left;
  const int depth;

  /// The block starts at row or column `first`, of `extent`.
  __device__ Tile(const Element* operand, Strides strides, int batch, const Place& place, int first,
                  int extent)
      : strides(strides),
        origin(operand + place.matrix * strides.matrix + own.in(strides) +
               (along_k ? first * strides.line + place.first_k
                        : place.first_k * strides.line + first)),
        matrices_left(batch - place.matrix),
        side_left(extent - first),
        depth(place.depth) {}

  /// Calls `visit(i, offset in the tile, source, elements that exist)` for some of this thread's
  /// pieces of the stage at `k`. All counts are powers of two, so a spot is `own` plus a constant.
  template <bool is_whole, class Visit>
  __device__ void for_pieces(int k, int first, int count, Visit visit) const {
    if (pieces < threads && threadIdx.x >= pieces) return;
    const Element* from = origin + (along_k ? k : k * strides.line);
    const int lines_left = (along_k ? side_left : depth - k) - own.line;
    const int length_left = (along_k ? depth - k : side_left) - own.element;
#pragma unroll
    for (int i = 0; i < count; ++i) {
      const u32 index = (first + i) * threads;
      const Spot spot(index);
      const bool exists =
          spot.line < lines_left && (matrices == 1 || spot.matrix + own.matrix < matrices_left);
      const int elements = exists ? min(max(length_left - spot.element, 0), piece) : 0;
      visit(i, joined(swizzled(threadIdx.x * piece), swizzled(index * piece)),
            from + spot.in(strides), is_whole ? piece : elements);
    }
  }

  /// What lies past an edge becomes zeros.
  __device__ void fetch(Element* tile, int k) const {
    if constexpr (piece_bytes < 4) {
      fetch_through_registers(tile, k);
    } else if (matrices_left >= matrices && side_left >= side && depth - k >= tile_k) {
      fetch_async<true>(tile, k);
    } else {
      fetch_async<false>(tile, k);
    }
  }

  template <bool is_whole>
  __device__ void fetch_async(Element* tile, int k) const {
    for_pieces<is_whole>(k, 0, own_pieces, [&](int, u32 to, const Element* from, int count) {
      if constexpr (piece_bytes == 16 && is_reused) {
        copy_async_cached(shared_address(tile + to), from, count * sizeof(Element));
      } else {
        copy_async<piece_bytes>(shared_address(tile + to), from, count * sizeof(Element));
      }
    });
  }

  /// No asynchronous copy is as narrow as one 16-bit element.
  __device__ void fetch_through_registers(Element* tile, int k) const {
    constexpr int at_once = own_pieces < 32 ? own_pieces : 32;
#pragma unroll 1
    for (int first = 0; first < own_pieces; first += at_once) {
      u32 carried[at_once] = {};
      for_pieces<false>(k, first, at_once, [&](int i, u32, const Element* from, int count) {
        if (count != 0) carried[i] = *reinterpret_cast<const u16*>(from);
      });
      for_pieces<true>(k, first, at_once, [&](int i, u32 to, const Element*, int) {
        *reinterpret_cast<u16*>(tile + to) = carried[i];
      });
    }
  }

  __device__ void prefetch_first_stage() const {
    if (piece_bytes < 8) return;  // It would take more instructions than it saves time.
    for_pieces<false>(0, 0, own_pieces, [](int, u32, const Element* from, int count) {
      if (count != 0) prefetch<piece>(from);
    });
  }
};
