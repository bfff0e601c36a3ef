// Those tiles of an exact f32 product whose flag is not 0, a tile to a block.
//
// Constants: those of fma_tile.cuh, and `resident`, how many blocks share a multiprocessor.

#include "fma_tile.cuh"

extern "C" __global__ __launch_bounds__(threads, resident) void fma_flagged(
    GemmArguments gemm, const __grid_constant__ ACopier::Source a,
    const __grid_constant__ BCopier::Source b, f32* c, const u32* flags, f32 alpha, f32 beta) {
  wait_for_previous_kernel();
  if (flags[blockIdx.x] == 0) return;
  const u32 down = ceil_div(gemm.m, tile_m);
  const u32 across = ceil_div(gemm.n, tile_n);
  compute_tile(gemm, a, b, c, alpha, beta, blockIdx.x / across / down,
               blockIdx.x / across % down * tile_m, blockIdx.x % across * tile_n);
}
