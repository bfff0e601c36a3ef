// An exact f32 product, a tile to a block.
//
// Constants: those of fma_tile.cuh, and `resident`, how many blocks share a multiprocessor.

#include "fma_tile.cuh"

extern "C" __global__ __launch_bounds__(threads, resident) void fma_product(
    GemmArguments gemm, const __grid_constant__ ACopier::Source a,
    const __grid_constant__ BCopier::Source b, f32* c, f32 alpha, f32 beta) {
  // Blocks go down a band of rows first, so that those that run together share much of A and B.
  constexpr u32 band_height = 2048 / tile_m;
  const u32 down = ceil_div(gemm.m, tile_m);
  const u32 across = ceil_div(gemm.n, tile_n);
  const u32 tile = blockIdx.x % (down * across);
  const u32 top = tile / across / band_height * band_height;
  const u32 height = min(band_height, down - top);
  const u32 in_band = tile - top * across;
  compute_tile(gemm, a, b, c, alpha, beta, blockIdx.x / (down * across),
               (top + in_band % height) * tile_m, in_band / height * tile_n);
}
