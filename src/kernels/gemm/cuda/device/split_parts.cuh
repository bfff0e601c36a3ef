// Scales A or B, and writes each element's two parts.
//
// Constants: along_k, is_aligned.

#include "split.cuh"

/// A power of two that may be beyond f32, as two that are not.
struct Scale {
  f32 factors[2];

  __device__ static Scale of(const Range& range) {
    const int shift = range.shift();
    return {__int_as_float((127 + shift / 2) << 23),
            __int_as_float((127 + shift - shift / 2) << 23)};
  }

  __device__ f32 operator()(f32 x) const { return x * factors[0] * factors[1]; }
};

extern "C" __global__ __launch_bounds__(threads) void split_parts(CopyArguments copy,
                                                                  const f32* from,
                                                                  const Range* ranges, f16* high,
                                                                  f16* low) {
  // Backwards, since L2 still holds what split_ranges read last.
  const Place place(gridDim.x - 1 - blockIdx.x, copy.lines, copy.length);
  wait_for_previous_kernel();
  if (place.element >= copy.length) return;
  Quad quads[quads_per_thread];
  load_tile<is_aligned>(quads, from, copy, place);

  const int lines = along_k ? copy.lines : copy.length;
  Scale scales[along_k ? quads_per_thread : 4];
#pragma unroll
  for (int i = 0; i < (along_k ? quads_per_thread : 4); ++i) {
    const int line = along_k ? place.line(i) : place.element + i;
    scales[i] = Scale::of(ranges[i64{place.matrix} * lines + min(line, lines - 1)]);
  }

#pragma unroll
  for (int i = 0; i < quads_per_thread; ++i) {
    if (place.line(i) >= copy.lines) break;
    Pack<f16, 4> highs;
    Pack<f16, 4> lows;
#pragma unroll
    for (int lane = 0; lane < 4; ++lane) {
      const f32 x = scales[along_k ? i : lane](quads[i].at[lane]);
      highs.at[lane] = narrow<f16>(x);
      lows.at[lane] = narrow<f16>((x - widen(highs.at[lane])) * 2048);
    }
    reinterpret_cast<Pack<f16, 4>&>(high[place.offset(copy.to, i)]) = highs;
    reinterpret_cast<Pack<f16, 4>&>(low[place.offset(copy.to, i)]) = lows;
  }
}
