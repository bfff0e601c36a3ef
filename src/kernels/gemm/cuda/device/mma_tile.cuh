#pragma once

// How a tile of A, B or C lies in shared memory, and how it gets there.

#include "async_copy.cuh"

/// A tile's part of a matrix in global memory.
struct Region {
  const char* start;
  i64 stride;  ///< In bytes, from line to line.
  int lines;   ///< That are in the matrix. Neither this nor `bytes` is more than a tile's.
  int bytes;

  /// How far into 16 bytes a line starts. It is the same for every eighth.
  __device__ int skew(int line) const {
    return (static_cast<u32>(reinterpret_cast<u64>(start)) + line * static_cast<u32>(stride)) % 16;
  }
};

/// Lines with no gaps, in which runs of `unit` bytes change places so that the same run of
/// neighbouring lines is in different banks. Their starts in global memory are aligned to a copy.
template <int line_count, int bytes, int unit, int alignment>
struct Swizzled {
  static constexpr int lines = line_count;
  static constexpr int line_bytes = bytes;
  static constexpr int size = lines * line_bytes;
  static constexpr int copy_bytes = alignment;
  static constexpr bool is_skewed = false;

  __device__ static u32 place(u32 line, u32 byte) {
    constexpr u32 span = line_bytes < 128 ? line_bytes : 128;
    return line * line_bytes + (byte ^ (line * span / 128 % (span / unit) * unit));
  }

  /// Costs nothing or one instruction, given constants. `down` must be whole periods of the
  /// pattern, and `along` have no bit in common with the byte that `from` is the place of.
  template <class Address>
  __device__ static Address moved(Address tile, u32 from, int down, int along) {
    return tile + (from ^ (along % 128)) + (along / 128 * 128 + down * line_bytes);
  }
};

/// Lines with gaps. If `skewed`, each is as far into 16 bytes as it is in global memory, so that
/// the widest copies serve whatever the alignment.
template <int line_count, int bytes, int gap, bool skewed>
struct Padded {
  static constexpr int lines = line_count;
  static constexpr int line_bytes = bytes;
  static constexpr int size = lines * (line_bytes + gap);
  static constexpr int copy_bytes = 16;
  static constexpr bool is_skewed = skewed;

  __device__ static u32 place(u32 line, u32 byte) { return line * (line_bytes + gap) + byte; }

  template <class Address>
  __device__ static Address moved(Address tile, u32 from, int down, int along) {
    return tile + from + place(down, along);
  }
};

/// How the group's threads share a tile. Each has a chunk of every so many lines, which is a
/// multiple of 8: its lines all have the same skew and the same swizzle.
template <class Layout>
struct Share {
  static constexpr int chunks = Layout::line_bytes / Layout::copy_bytes;
  static constexpr int abreast = chunks < threads / 8 ? chunks : threads / 8;
  static constexpr int line_step = threads / abreast;
  static constexpr int byte_step = abreast * Layout::copy_bytes;
  static constexpr int across = chunks / abreast;
  static constexpr int count = ceil_div(Layout::lines, line_step) * across;

  int line = threadIdx.x / abreast;
  int byte = threadIdx.x % abreast * Layout::copy_bytes;

  __device__ static constexpr int down(int i) { return i / across * line_step; }
  __device__ static constexpr int along(int i) { return i % across * byte_step; }
};

/// Starts one of so many portions of the copy of a tile. What is past the end of a line becomes
/// zeros. So do the lines past the last if `clears_lines`, which takes more instructions.
template <class Layout, bool clears_lines>
__device__ inline void copy_tile(u32 tile, const Region& region, int portion, int portions) {
  constexpr int width = Layout::copy_bytes;
  const auto copy = [&](int line, u32 to, const char* from, int bytes_left) {
    const int valid = min(max(bytes_left, 0), width);
    if (clears_lines ? line < Layout::lines : line < region.lines)
      copy_async<width>(to, from, line < region.lines ? valid : 0);
  };
  __builtin_assume(threadIdx.x < threads);
  const Share<Layout> share;
  const int skew = Layout::is_skewed ? region.skew(share.line) : 0;
  const char* from = region.start + (share.line * region.stride + (share.byte - skew));
  const u32 to = Layout::place(share.line, share.byte);
#pragma unroll
  for (int i = 0; i < share.count; ++i) {
    if (i != 0 && share.along(i) == 0) from += share.line_step * region.stride;
    if (i * portions / share.count != portion) continue;
    copy(share.line + share.down(i), Layout::moved(tile, to, share.down(i), share.along(i)),
         from + share.along(i), region.bytes + skew - share.byte - share.along(i));
  }

  if constexpr (Layout::is_skewed) {  // A line then reaches into one more chunk.
    if (portion != portions - 1) return;
#pragma unroll
    for (int first = 0; first < Layout::lines; first += threads) {
      const int line = first + threadIdx.x;
      const int last = Layout::line_bytes - region.skew(line);
      copy(line, tile + Layout::place(line, Layout::line_bytes),
           region.start + line * region.stride + last, region.bytes - last);
    }
  }
}
