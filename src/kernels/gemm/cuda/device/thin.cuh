#pragma once

// What the kernels for thin products share.

/// The work of one block.
struct Place {
  int row;
  int column;
  int slice;
  int first_k;
  int depth;
  i64 matrix;
};

/// Blocks go down the rows first, then along the columns, the slices and the batch.
__device__ inline Place place_of_block(const GemmArguments& gemm, int rows, int tile_rows,
                                       int columns, int tile_columns) {
  u32 rest = blockIdx.x;
  const auto next = [&](u32 count) -> int {
    if (count == 1) return 0;  // Most counts are, and a division is slow.
    const u32 index = rest % count;
    rest /= count;
    return index;
  };
  Place place;
  place.row = next(ceil_div(rows, tile_rows)) * tile_rows;
  place.column = next(ceil_div(columns, tile_columns)) * tile_columns;
  place.slice = next(gemm.slices);
  place.first_k = place.slice * gemm.slice_depth;
  place.depth = min(gemm.slice_depth, gemm.k - place.first_k);
  place.matrix = rest;
  return place;
}

/// Whether this block may have started while the kernel before it still runs. Memory would idle
/// between the two, so such a block prefetches before it waits.
__device__ inline bool may_be_early() {
#if __CUDA_ARCH__ >= 900
  u32 multiprocessors;
  asm("mov.u32 %0, %%nsmid;" : "=r"(multiprocessors));
  return blockIdx.x < multiprocessors * (1024 / threads);
#else
  return false;
#endif
}

/// Has `count` elements for each thread brought to the second-level cache, which is never stale.
template <int count>
__device__ inline void prefetch(const Element* address) {
  constexpr int threads_to_a_sector = 32 / (count * sizeof(Element));
  if (threadIdx.x % threads_to_a_sector != 0) return;
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}
