#pragma once

// f32's accuracy from products of f16.
//
// Each row of A and column of B is scaled by a power of two, so that its largest element is just
// under 2^15. An element x is then high + low / 2^11, to 22 bits or more, and three of the four
// products of parts are summed. That holds for all elements within 2^28 of the largest. A smaller
// one is off by up to 2^-36, which seldom matters; where it might, or where there is an infinity or
// a NaN, that tile of C is left to the exact kernel.

/// The magnitudes in one row of A or column of B. Both members only grow, from 0.
struct Range {
  u32 largest;         ///< Its bits.
  u32 minus_smallest;  ///< The bits, negated, of the smallest that is not 0.

  __device__ void include(f32 x) {
    const u32 bits = __float_as_uint(fabsf(x));
    largest = max(largest, bits);
    minus_smallest = max(minus_smallest, -bits);
  }

  __device__ void merge_into(Range& whole) const {
    atomicMax(&whole.largest, largest);
    atomicMax(&whole.minus_smallest, minus_smallest);
  }

  __device__ bool is_finite() const { return largest < 0x7F800000; }

  /// The power of two that the line is scaled by.
  __device__ int shift() const {
    return largest == 0 || !is_finite() ? 0 : 14 - ilogbf(__uint_as_float(largest));
  }

  /// Whether some element's high part is below f16's normal numbers.
  __device__ bool loses_bits() const {
    return largest != 0 && ilogbf(__uint_as_float(-minus_smallest)) + shift() < -14;
  }
};

/// Each kernel's block takes a tile of this many lines in memory, and a thread four neighbours in
/// every eighth of them.
constexpr int tile_lines = 64;
constexpr int tile_length = 128;
constexpr int warps = threads / 32;
constexpr int quads_per_thread = tile_lines / warps;
using Quad = Pack<f32, 4>;

struct Place {
  int matrix;
  int first_line;
  int element;

  __device__ Place(u32 tile, int lines, int length) {
    const u32 across = ceil_div(length, tile_length);
    const u32 down = ceil_div(lines, tile_lines);
    matrix = tile / across / down;
    first_line = tile / across % down * tile_lines + threadIdx.x / 32;
    element = tile % across * tile_length + threadIdx.x % 32 * 4;
  }

  __device__ int line(int nth) const { return first_line + nth * warps; }

  __device__ i64 offset(const Strides& strides, int nth) const {
    return matrix * strides.matrix + line(nth) * strides.line + element;
  }
};

/// Those of four that exist, and zeros for the rest.
template <bool is_aligned>
__device__ inline Quad load_quad(const f32* from, int existing) {
  if (is_aligned && existing >= 4) return *reinterpret_cast<const Quad*>(from);
  Quad quad{};
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    if (i < existing) quad.at[i] = from[i];
  }
  return quad;
}

template <bool is_aligned>
__device__ inline void load_tile(Quad (&quads)[quads_per_thread], const f32* from,
                                 const CopyArguments& copy, const Place& place) {
#pragma unroll
  for (int i = 0; i < quads_per_thread; ++i) {
    quads[i] = load_quad<is_aligned>(from + place.offset(copy.from, i),
                                     place.line(i) < copy.lines ? copy.length - place.element : 0);
  }
}
