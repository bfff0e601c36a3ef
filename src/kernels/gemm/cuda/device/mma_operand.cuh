#pragma once

// A's and B's way from global memory to the registers that the tensor cores read.

#include "mma_instructions.cuh"
#include "mma_tile.cuh"

template <bool condition, class Then, class Else>
struct Choose {
  using Type = Then;
};
template <class Then, class Else>
struct Choose<false, Then, Else> {
  using Type = Else;
};

constexpr int element_bytes = sizeof(Element);
using Register = Choose<is_same<Element, f64>, f64, u32>::Type;
constexpr int per_register = sizeof(Register) / element_bytes;

/// How many registers deep in k one instruction is. For f64 two are no faster, and spill.
constexpr int registers_deep = is_same<Element, f64> ? 1 : 2;
constexpr int depth = 4 * registers_deep * per_register;

/// A fragment is 16 rows of A or columns of B, which are the operand's `outer` direction, by
/// `depth` of k. `alignment` is that of the lines in global memory, in bytes.
template <bool is_a, bool along_k, int tile_outer, int alignment>
class Operand {
  static constexpr int lines = along_k ? tile_outer : tile_k;
  static constexpr int line_bytes = (along_k ? tile_k : tile_outer) * element_bytes;

  // No copy is as narrow as 2 bytes, and ldmatrix wants aligned lines and transposes only 16 bits.
  static constexpr bool is_skewed = alignment < 4;
  static constexpr bool loads_blocks =
      !is_skewed && (element_bytes == 2 || (element_bytes == 4 && along_k));

  using Layout =
      typename Choose<is_skewed, Padded<lines, line_bytes, 16, true>,
                      Swizzled<lines, line_bytes, loads_blocks ? 16 : 32, alignment>>::Type;

 public:
  static constexpr int tile_bytes = Layout::size;

  /// The group multiplies from (outer, k) to (outer_end, k_end), and this warp from `warp_outer`
  /// further on.
  __device__ Operand(const Element* matrix, i64 stride, int outer, int outer_end, int k, int k_end,
                     int warp_outer) {
    const int outers = min(outer_end - outer, tile_outer);
    next_ = {
        reinterpret_cast<const char*>(matrix + (along_k ? outer * stride + k : k * stride + outer)),
        stride * element_bytes, along_k ? outers : 0, along_k ? 0 : outers * element_bytes};
    k_left_ = k_end - k;

    const int lane = threadIdx.x % 32;
    if constexpr (loads_blocks) {
      places_[0] = place(warp_outer + outer_of(lane / 8) + (along_k ? lane % 8 : 0),
                         k_of(lane / 8) + (along_k ? 0 : lane % 8));
    } else {
#pragma unroll
      for (int i = 0; i < per_register; ++i)
        places_[i] = place(warp_outer + lane / 4, lane % 4 * per_register + i);
    }
  }

  /// Starts a portion of the copy of the next tile. Past the end of k it must hold zeros, but past
  /// that of m or n anything will do, since it reaches only sums that are not kept.
  template <bool is_within_k>
  __device__ void fetch(char* tile, int portion, int portions) {
    const int valid_k = is_within_k ? tile_k : min(k_left_, tile_k);
    if constexpr (along_k) {
      next_.bytes = valid_k * element_bytes;
    } else {
      next_.lines = valid_k;
    }
    copy_tile<Layout, !along_k && !is_within_k>(shared_address(tile), next_, portion, portions);
    if (portion != portions - 1) return;
    next_.start += along_k ? line_bytes : tile_k * next_.stride;
    k_left_ -= tile_k;
  }

  /// The warp's fragment at (outer, k) of a tile. For B it is two instructions' worth.
  __device__ void load(Register (&fragment)[2 * registers_deep], const char* tile, int outer,
                       int k) const {
    if constexpr (loads_blocks) {
      load_blocks<!along_k>(fragment, moved(shared_address(tile), places_[0], outer, k));
    } else {
#pragma unroll
      for (int i = 0; i < 2 * registers_deep; ++i) {
        const auto at = [&](u32 from) {
          return moved(tile, from, outer + outer_of(i), k + k_of(i));
        };
        if constexpr (per_register == 1) {
          fragment[i] = *reinterpret_cast<const Register*>(at(places_[0]));
        } else {
          fragment[i] = __byte_perm(*reinterpret_cast<const u16*>(at(places_[0])),
                                    *reinterpret_cast<const u16*>(at(places_[1])), 0x5410);
        }
      }
    }
  }

 private:
  // Where a fragment's register i is, from its first.
  __device__ static int outer_of(int i) { return (is_a ? i % 2 : i / registers_deep) * 8; }
  __device__ static int k_of(int i) {
    return (is_a ? i / 2 : i % registers_deep) * 4 * per_register;
  }

  __device__ u32 place(int outer, int k) const {
    const int line = along_k ? outer : k;
    return Layout::place(line, (along_k ? k : outer) * element_bytes) +
           (is_skewed ? next_.skew(line) : 0);
  }

  template <class Address>
  __device__ static Address moved(Address tile, u32 from, int outer, int k) {
    return Layout::moved(tile, from, along_k ? outer : k, (along_k ? k : outer) * element_bytes);
  }

  Region next_;
  int k_left_;
  u32 places_[per_register];  ///< Of what this lane reads of the warp's first fragment.
};
