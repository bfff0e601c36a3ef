// Finds the range of each row of A, or each column of B.
//
// Constants: along_k, is_aligned.

#include "split.cuh"

extern "C" __global__ __launch_bounds__(threads) void split_ranges(CopyArguments copy,
                                                                   const f32* from, Range* ranges) {
  const Place place(blockIdx.x, copy.lines, copy.length);
  wait_for_previous_kernel();
  Quad quads[quads_per_thread];
  load_tile<is_aligned>(quads, from, copy, place);

  if constexpr (along_k) {
    ranges += i64{place.matrix} * copy.lines;
#pragma unroll
    for (int i = 0; i < quads_per_thread; ++i) {
      Range range{};
      for (const f32 x : quads[i].at) range.include(x);
      range = {__reduce_max_sync(~0U, range.largest), __reduce_max_sync(~0U, range.minus_smallest)};
      if (threadIdx.x % 32 == 0 && place.line(i) < copy.lines)
        range.merge_into(ranges[place.line(i)]);
    }
  } else {
    __shared__ Range in_tile[tile_length];
    if (threadIdx.x < tile_length) in_tile[threadIdx.x] = {};
    __syncthreads();
#pragma unroll
    for (int lane = 0; lane < 4; ++lane) {
      Range range{};
      for (const Quad& quad : quads) range.include(quad.at[lane]);
      range.merge_into(in_tile[place.element % tile_length + lane]);
    }
    __syncthreads();
    const int element = place.element / tile_length * tile_length + threadIdx.x;
    if (threadIdx.x < tile_length && element < copy.length)
      in_tile[threadIdx.x].merge_into(ranges[i64{place.matrix} * copy.length + element]);
  }
}
