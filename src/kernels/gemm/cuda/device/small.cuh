// Products whose C has a short side, so that a tile of it is too little work for a block. The
// block's workers therefore also share out k, in `ways`, or take the same tile of several
// `matrices` of the batch.
//
// Constants: those of a Product, tile_m, tile_n, tile_k, stages, part_m, part_n, ways, matrices,
// uses_mma, a_is_reused, b_is_reused, a_alignment, b_alignment and c_alignment in bytes, and
// has_one_turn, if one stage holds all of k. With no loop it needs far fewer registers.

#include "small_tile.cuh"
#include "small_workers.cuh"

using TileA = Tile<tile_m, a_along_k, a_alignment, a_is_reused>;
using TileB = Tile<tile_n, b_along_k, b_alignment, b_is_reused>;
using Worker = WorkerFor<uses_mma, TileA, TileB>::Type;

constexpr int parts = parts_down * parts_across;
static_assert(Worker::lanes * parts * ways * matrices == threads);

constexpr int stage_size = TileA::size + TileB::size;

// The sums take the place of the stages, as one tile for each way of each matrix.
constexpr int sums_pitch = tile_n + 16 / sizeof(Sum);
constexpr int sums_size = tile_m * sums_pitch;

/// Adds up the ways and finishes C, with neighbouring threads on neighbouring memory.
__device__ inline void write_results(const GemmArguments& gemm, const Place& place, const Sum* sums,
                                     Result* c, Sum alpha, Sum beta) {
  constexpr int widest = c_alignment / sizeof(Result);
  constexpr int run = widest < tile_n ? widest : tile_n;
  constexpr int runs_in_row = tile_n / run;
  constexpr int runs = matrices * tile_m * runs_in_row;
  constexpr int read = run * sizeof(Sum) > 16 ? 16 / sizeof(Sum) : run;
  c += (place.matrix * gemm.slices + place.slice) * gemm.c.matrix + place.row * gemm.c.line +
       place.column;

#pragma unroll 4
  for (u32 first = 0; first < runs; first += threads) {
    const u32 index = first + threadIdx.x;
    const int column = index % runs_in_row * run;
    const int row = index / runs_in_row % tile_m;
    const int matrix = index / runs_in_row / tile_m;
    const int count = gemm.n - place.column - column;
    if (index >= runs || count <= 0 || row >= gemm.m - place.row ||
        matrix >= gemm.batch - place.matrix) {
      continue;
    }

    Sum totals[run];
    const Sum* from = sums + matrix * ways * sums_size + row * sums_pitch + column;
#pragma unroll
    for (int way = 0; way < ways; ++way) {
#pragma unroll
      for (int i = 0; i < run; i += read) {
        const auto some = *reinterpret_cast<const Pack<Sum, read>*>(from + way * sums_size + i);
#pragma unroll
        for (int e = 0; e < read; ++e)
          totals[i + e] = way == 0 ? some.at[e] : totals[i + e] + some.at[e];
      }
    }

    Result* to = c + matrix * gemm.slices * gemm.c.matrix + row * gemm.c.line + column;
    const auto finish = [&](int i, Result& result) {
      result =
          narrow<Result>(reads_c ? alpha * totals[i] + beta * widen(result) : alpha * totals[i]);
    };
    if (count >= run) {
      Pack<Result, run> results;
      if constexpr (reads_c) results = *reinterpret_cast<const Pack<Result, run>*>(to);
#pragma unroll
      for (int i = 0; i < run; ++i) finish(i, results.at[i]);
      *reinterpret_cast<Pack<Result, run>*>(to) = results;
    } else {
#pragma unroll
      for (int i = 0; i < run - 1; ++i) {
        if (i < count) finish(i, to[i]);
      }
    }
  }
}

// Three pipelined blocks of four warps must fit a multiprocessor, or a wave spills into the next.
constexpr int least_resident = stages > 1 && part_m * part_n * sizeof(Sum) <= 256 * Worker::lanes
                                   ? 384 / threads
                                   : 0;

extern "C" __global__ __launch_bounds__(threads, least_resident) void small(
    GemmArguments gemm, const Element* a, const Element* b, Result* c, Sum alpha, Sum beta) {
  extern __shared__ __align__(128) uint4 shared[];
  Element* const all_stages = reinterpret_cast<Element*>(shared);

  Place place = place_of_block(gemm, gemm.m, tile_m, gemm.n, tile_n);
  place.matrix *= matrices;
  const TileA tile_a(a, gemm.a, gemm.batch, place, place.row, gemm.m);
  const TileB tile_b(b, gemm.b, gemm.batch, place, place.column, gemm.n);
  const auto fetch = [&](int stage, int k) {
    if (k == 0 || k < place.depth) {
      tile_a.fetch(all_stages + stage * stage_size, k);
      tile_b.fetch(all_stages + stage * stage_size + TileA::size, k);
    }
    commit_copies();
  };

  const u32 rank = threadIdx.x / Worker::lanes;
  Worker worker(matrices == 1 ? 0 : rank / parts / ways, rank / parts % ways, rank % parts);
  if (stages == 1 && may_be_early()) {
    tile_a.prefetch_first_stage();
    tile_b.prefetch_first_stage();
  }
  wait_for_previous_kernel();

#pragma unroll
  for (int stage = 0; stage < stages - 1; ++stage) fetch(stage, stage * tile_k);
  int stage = 0;
#pragma unroll 1
  for (int k = 0; k < (has_one_turn ? tile_k : place.depth); k += tile_k) {
    // One barrier says both that this stage has come and that the one before it is free.
    if constexpr (stages > 1) wait_for_copies<(stages > 1 ? stages - 2 : 0)>();
    if (stages > 1 || k != 0) __syncthreads();
    fetch((stage == 0 ? stages : stage) - 1, k + (stages - 1) * tile_k);
    if constexpr (stages == 1) {
      wait_for_copies<0>();
      __syncthreads();
    }

    const Element* from = all_stages + stage * stage_size;
#pragma unroll 8
    for (int turn = 0; turn < tile_k; turn += ways * Worker::step) {
      worker.multiply(from, from + TileA::size, turn);
    }
    stage = stage + 1 == stages ? 0 : stage + 1;
  }

  Sum* const sums = reinterpret_cast<Sum*>(shared);
  __syncthreads();
  worker.store(sums + rank / parts * sums_size, sums_pitch);
  __syncthreads();
  write_results(gemm, place, sums, c, alpha, beta);
}
