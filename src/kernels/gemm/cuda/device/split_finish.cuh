// Takes the scales out of a tile of sums and stores it in C, or else flags it for the exact kernel.
//
// Constants: reads_c, is_aligned.

#include "split.cuh"

/// What the sums need to know of a row or a column.
struct Line {
  int shift;
  f32 least_sum;  ///< That what its small elements lost is under one rounding of. NaN if none is.

  __device__ static Line of(const Range& range, int k) {
    // Each of k terms is off by under 2^-19, and a rounding is 2^-24.
    return {range.shift(), !range.is_finite() ? nanf("") : range.loses_bits() ? 32.0F * k : 0};
  }
};

extern "C" __global__ __launch_bounds__(threads) void split_finish(
    FinishArguments gemm, const f32* sums, const Range* a_ranges, const Range* b_ranges, f32* c,
    u32* flags, f32 alpha, f32 beta) {
  const Place place(blockIdx.x, gemm.m, gemm.n);
  const int columns = gemm.n - place.element;
  a_ranges += place.matrix * gemm.a_ranges_stride;
  b_ranges += place.matrix * gemm.b_ranges_stride;
  wait_for_previous_kernel();
  Quad quads[quads_per_thread];
  load_tile<true>(quads, sums, {1, gemm.m, gemm.n, gemm.sums}, place);

  Line across[4];
#pragma unroll
  for (int lane = 0; lane < 4; ++lane)
    across[lane] = Line::of(b_ranges[min(place.element + lane, gemm.n - 1)], gemm.k);
  bool is_doubtful = false;
#pragma unroll
  for (int i = 0; i < quads_per_thread; ++i) {
    if (place.line(i) >= gemm.m) break;
    const Line row = Line::of(a_ranges[place.line(i)], gemm.k);
#pragma unroll
    for (int lane = 0; lane < 4; ++lane) {
      f32& sum = quads[i].at[lane];
      is_doubtful |= lane < columns && !(fabsf(sum) >= row.least_sum + across[lane].least_sum);
      sum = alpha * scalbnf(sum, -row.shift - across[lane].shift);
    }
  }
  is_doubtful = __syncthreads_or(is_doubtful);
  if (threadIdx.x == 0) flags[blockIdx.x] = is_doubtful;
  if (is_doubtful) return;

#pragma unroll
  for (int i = 0; i < quads_per_thread; ++i) {
    if (place.line(i) >= gemm.m) break;
    f32* const to = c + place.offset(gemm.c, i);
    if constexpr (reads_c) {
      const Quad old = load_quad<is_aligned>(to, columns);
#pragma unroll
      for (int lane = 0; lane < 4; ++lane) quads[i].at[lane] += beta * old.at[lane];
    }
    if (is_aligned && columns >= 4) {
      *reinterpret_cast<Quad*>(to) = quads[i];
      continue;
    }
#pragma unroll
    for (int lane = 0; lane < 4; ++lane) {
      if (lane < columns) to[lane] = quads[i].at[lane];
    }
  }
}
