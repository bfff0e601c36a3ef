#pragma once

// How the fma kernel keeps a tile of A or B in a stage of shared memory, and how each thread reads
// it. A "line" here is a row of A or a column of B.

/// Hides how a value was made, or the compiler makes it anew in each turn of a loop to spare a
/// register.
__device__ inline u32 opaque(u32 value) {
  asm volatile("" : "+r"(value));
  return value;
}

__device__ inline u64 opaque(u64 value) {
  asm volatile("" : "+l"(value));
  return value;
}

/// A tile has `tile_lines`, of which a warp has `lanes` different sets of `count`, one for each
/// thread. It is staged as it lies in global memory, unless it `is_turned`.
template <int tile_lines, int count, int lanes, bool lies_along_k, bool is_turned>
struct Staged {
  static constexpr int lines = tile_lines;
  static constexpr bool comes_along_k = lies_along_k;
  static constexpr bool along_k = lies_along_k && !is_turned;

  /// The padding spreads reads along k, or the writes that turn a tile, over the banks.
  static constexpr int pitch = (along_k ? tile_k : lines) + (lies_along_k ? 4 : 0);
  static constexpr int size = pitch * (along_k ? lines : tile_k);

  __device__ static constexpr int place(int line, int k) {
    return along_k ? line * pitch + k : k * pitch + line;
  }

  static constexpr int in_quads = count / 4 * 4;

  /// A thread's lines come in runs of neighbours, which it reads with one instruction. What
  /// is left after the runs of 4 is a pair, or single lines.
  __device__ static constexpr int run_at(int i) {
    if (along_k) return 1;
    return i < in_quads ? 4 : count % 4 == 2 ? 2 : 1;
  }

  /// Which of its warp's lines is a thread's i-th.
  __device__ static constexpr int line_of(int lane, int i) {
    return i / run_at(i) * run_at(i) * lanes + lane * run_at(i) + i % run_at(i);
  }

  struct Values {
    f32 at[count];
  };

  /// Goes along k through a thread's lines of one stage.
  class Reader {
   public:
    /// `k` is a multiple of 4.
    __device__ Reader(const f32* stage, int warp_line, int lane, int k)
        : first_(opaque(shared_address(stage + place(warp_line + line_of(lane, 0), k)))),
          rest_(opaque(shared_address(stage + place(warp_line + line_of(lane, in_quads), k)))) {}

    /// The compiler merges the reads of each run, and along k those of four calls.
    __device__ Values read(int k) const {
      Values values;
#pragma unroll
      for (int i = 0; i < count; ++i) {
        if (along_k) {
          values.at[i] = element_of<4>(first_, place(line_of(0, i), k));
        } else if (run_at(i) == 4) {
          values.at[i] = element_of<4>(first_, place(line_of(0, i), k));
        } else {
          values.at[i] =
              element_of<run_at(in_quads)>(rest_, place(line_of(0, i) - in_quads * lanes, k));
        }
      }
      return values;
    }

    __device__ void skip(int elements) {
      first_ += 4 * elements;
      rest_ += 4 * elements;
    }

   private:
    template <int run>
    __device__ static f32 element_of(u32 address, int i) {
      const auto pack =
          static_cast<const Pack<f32, run>*>(__cvta_shared_to_generic(address))[i / run];
      return pack.at[i % run];
    }

    u32 first_;
    u32 rest_;
  };
};
