// Copies lines that start anywhere to lines that start on 16 bytes, a chunk of that size to a
// thread. The rest of a line's last chunk becomes zeros.
//
// Constants: Element, threads, chunks_per_thread.

constexpr int lanes = 16 / sizeof(Element);
using Chunk = Pack<Element, lanes>;

/// The 16 bytes that start `skew` bytes into `aligned`.
__device__ inline uint4 load_skewed(const uint4* aligned, u32 skew) {
  const uint4 low = aligned[0];
  const uint4 high = aligned[1];
  u32 words[] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
  for (int i = 0; i < 6; ++i) words[i] = skew & 8 ? words[i + 2] : words[i];
#pragma unroll
  for (int i = 0; i < 5; ++i) words[i] = skew & 4 ? words[i + 1] : words[i];
#pragma unroll
  for (int i = 0; i < 4; ++i) words[i] = __funnelshift_r(words[i], words[i + 1], skew % 4 * 8);
  return {words[0], words[1], words[2], words[3]};
}

__device__ inline uint4 load_chunk(const Element* line, int first, int length) {
  // Wide loads reach a chunk further on either side, so the ends of a line go one by one.
  if (first != 0 && first + 2 * lanes <= length) {
    const u32 skew = reinterpret_cast<u64>(line + first) % 16;
    return load_skewed(reinterpret_cast<const uint4*>(line + first - skew / sizeof(Element)), skew);
  }
  Chunk chunk{};
#pragma unroll
  for (int i = 0; i < lanes; ++i) {
    if (first + i < length) chunk.at[i] = line[first + i];
  }
  return reinterpret_cast<const uint4&>(chunk);
}

/// Scratch memory is bounded, so its chunks can be counted in 32 bits.
extern "C" __global__ __launch_bounds__(threads) void repack(CopyArguments copy,
                                                             const Element* from, Element* to) {
  wait_for_previous_kernel();
  const u32 per_line = ceil_div(copy.length, lanes);
  uint4 chunks[chunks_per_thread];
  Element* places[chunks_per_thread] = {};
#pragma unroll
  for (int i = 0; i < chunks_per_thread; ++i) {
    const u32 index = (blockIdx.x * chunks_per_thread + i) * threads + threadIdx.x;
    const int first = index % per_line * lanes;
    const u32 line = index / per_line % copy.lines;
    const u32 matrix = index / per_line / copy.lines;
    if (matrix >= copy.batch) continue;
    chunks[i] =
        load_chunk(from + matrix * copy.from.matrix + line * copy.from.line, first, copy.length);
    places[i] = to + matrix * copy.to.matrix + line * copy.to.line + first;
  }
#pragma unroll
  for (int i = 0; i < chunks_per_thread; ++i) {
    if (places[i] != nullptr) *reinterpret_cast<uint4*>(places[i]) = chunks[i];
  }
}
