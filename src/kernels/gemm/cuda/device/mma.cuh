// GEMM on the tensor cores of sm_80 and later, a tile of C to a group. Tiles of A and B come
// through a ring of `stages` places in shared memory, and each warp loads its next fragments of
// them while it multiplies the last.
//
// Constants: those of a Product, tile_m, tile_n, tile_k, warp_m, warp_n, stages, threads,
// shared_bytes, groups_per_unit, a_alignment, b_alignment, is_c_aligned.

#include "mma_epilogue.cuh"
#include "mma_operand.cuh"

using OperandA = Operand<true, a_along_k, tile_m, a_alignment>;
using OperandB = Operand<false, b_along_k, tile_n, b_alignment>;

constexpr int parts = has_low_parts ? 2 : 1;
constexpr int part_bytes = OperandA::tile_bytes + OperandB::tile_bytes;
constexpr int stage_bytes = parts * part_bytes;
constexpr int rounds = tile_k / depth;  ///< Of instructions, for one stage.
static_assert(shared_bytes >= stages * stage_bytes && shared_bytes >= ResultLayout::size);

/// What a warp multiplies in one round.
struct Fragments {
  Register a[warp_m / 16][2 * registers_deep];
  Register b[warp_n / 16][2 * registers_deep];

  __device__ void round_to_nearest() {
#pragma unroll
    for (int i = 0; i < 2 * registers_deep; ++i) {
#pragma unroll
      for (auto& fragment : a) fragment[i] = round_to_tf32(fragment[i]);
#pragma unroll
      for (auto& fragment : b) fragment[i] = round_to_tf32(fragment[i]);
    }
  }
};

/// A and B, or their high or their low parts.
struct Operands {
  OperandA a;
  OperandB b;

  template <bool is_within_k>
  __device__ void fetch(char* tiles, int portion, int portions) {
    a.fetch<is_within_k>(tiles, portion, portions);
    b.fetch<is_within_k>(tiles + OperandA::tile_bytes, portion, portions);
  }

  __device__ void load(Fragments& fragments, const char* tiles, int k) const {
#pragma unroll
    for (int j = 0; j < warp_n / 16; ++j)
      b.load(fragments.b[j], tiles + OperandA::tile_bytes, 16 * j, k);
#pragma unroll
    for (int i = 0; i < warp_m / 16; ++i) a.load(fragments.a[i], tiles, 16 * i, k);
  }
};

/// A warp's part of C. The second part holds high * low + low * high.
struct Sums {
  Sum at[parts][warp_m / 16][warp_n / 8][4] = {};

  __device__ void add_product(Fragments (&fragments)[parts]) {
    if constexpr (is_same<Element, tf32>) fragments[0].round_to_nearest();
#pragma unroll
    for (int i = 0; i < warp_m / 16; ++i) {
#pragma unroll
      for (int turn = 0; turn < warp_n / 8; ++turn) {
        const int j = i % 2 == 0 ? turn : warp_n / 8 - 1 - turn;  // One operand always stays.
        const auto multiply = [&](Sum(&sums)[4], int a_part, int b_part) {
          using Halves = Register[2][registers_deep];
          const auto& b = reinterpret_cast<const Halves&>(fragments[b_part].b[j / 2]);
          multiply_add<Element>(sums, fragments[a_part].a[i], b[j % 2]);
        };
        if constexpr (has_low_parts) {
          // The tensor cores truncate as they add, so the large sums are kept out of them.
          Sum fresh[4] = {};
          multiply(at[parts - 1][i][j], 0, 1);
          multiply(fresh, 0, 0);
          multiply(at[parts - 1][i][j], 1, 0);
#pragma unroll
          for (int e = 0; e < 4; ++e) at[0][i][j][e] += fresh[e];
        } else {
          multiply(at[0][i][j], 0, 0);
        }
      }
    }
  }

  __device__ void merge_parts() {
#pragma unroll
    for (int i = 0; i < warp_m / 16; ++i) {
#pragma unroll
      for (int j = 0; j < warp_n / 8; ++j) {
#pragma unroll
        for (int e = 0; e < 4; ++e) at[0][i][j][e] += at[parts - 1][i][j][e] * 0x1p-11F;
      }
    }
  }
};

/// What a group computes. Groups go down bands of a few tiles' height, column by column, so that
/// those that run together share their operands in the second-level cache.
struct Assignment {
  int row;
  int column;
  u32 result;  ///< Which matrix of C.

  __device__ explicit Assignment(const GemmArguments& gemm) {
    constexpr u32 band = tile_n > tile_m ? 16 : 8;
    const u32 rows = ceil_div(gemm.m, tile_m);
    const u32 columns = ceil_div(gemm.n, tile_n);
    result = blockIdx.x / (rows * columns);
    const u32 tile = blockIdx.x % (rows * columns);
    const u32 top = tile / (band * columns) * band;
    const u32 height = min(rows - top, band);
    const u32 in_band = tile - top * columns;
    row = (top + in_band % height) * tile_m;
    column = in_band / height * tile_n;
  }
};

__device__ inline void multiply_tiles(Sums& sums, Operands (&operands)[2], char* ring, int k) {
  const auto fetch = [&](bool is_within_k, int stage, int portion, int portions) {
#pragma unroll
    for (int part = 0; part < parts; ++part) {
      char* const tiles = ring + stage + part * part_bytes;
      if (is_within_k) {
        operands[part].fetch<true>(tiles, portion, portions);
      } else {
        operands[part].fetch<false>(tiles, portion, portions);
      }
    }
  };
  Fragments fragments[2][parts];
  const auto load = [&](int stage, int round) {
#pragma unroll
    for (int part = 0; part < parts; ++part)
      operands[part].load(fragments[round % 2][part], ring + stage + part * part_bytes,
                          round * depth);
  };

#pragma unroll
  for (int step = 0; step < stages - 1; ++step) {
    if (step * tile_k < k) fetch(false, step * stage_bytes, 0, 1);
    commit_copies();
  }
  wait_for_copies<stages - 2>();
  __syncthreads();
  load(0, 0);

  // The barrier comes before a stage's last round, whose multiplications hide the first loads from
  // the next. The copies are spread over the other rounds.
  int current = 0;
  int vacant = (stages - 1) * stage_bytes;
  const auto run_step = [&](bool fetches) {
#pragma unroll
    for (int round = 0; round < rounds; ++round) {
      if (round == rounds - 1) {
        commit_copies();
        wait_for_copies<stages - 2>();
        __syncthreads();
        vacant = current;
        current = current == (stages - 1) * stage_bytes ? 0 : current + stage_bytes;
      }
      load(current, (round + 1) % rounds);
      if (fetches && round < rounds - 1) fetch(true, vacant, round, rounds - 1);
      sums.add_product(fragments[round % 2]);
    }
  };
  // Only the last tile can pass the end of k, and the main loop is spared the tests for that.
#pragma unroll 1
  for (; k >= stages * tile_k; k -= tile_k) run_step(true);
  if (k > (stages - 1) * tile_k) fetch(false, vacant, 0, 1);
#pragma unroll 1
  for (; k > 0; k -= tile_k) run_step(false);
}

extern "C" __global__ __launch_bounds__(threads, groups_per_unit) void mma(
    GemmArguments gemm, const Element* a, const Element* b, const Element* a_low,
    const Element* b_low, Result* c, Sum alpha, Sum beta) {
  extern __shared__ __align__(128) char ring[];
  const Assignment own(gemm);
  const u32 matrix = own.result / gemm.slices;
  const int k = own.result % gemm.slices * gemm.slice_depth;
  const int k_end = k + min(gemm.slice_depth, gemm.k - k);
  const int warp_row = threadIdx.x / 32 % (tile_m / warp_m) * warp_m;
  const int warp_column = threadIdx.x / 32 / (tile_m / warp_m) * warp_n;
  const auto operands_at = [&](const Element* first_a, const Element* first_b) {
    return Operands{
        {first_a + matrix * gemm.a.matrix, gemm.a.line, own.row, gemm.m, k, k_end, warp_row},
        {first_b + matrix * gemm.b.matrix, gemm.b.line, own.column, gemm.n, k, k_end, warp_column}};
  };
  Operands operands[] = {operands_at(a, b), operands_at(a_low, b_low)};
  wait_for_previous_kernel();

  Sums sums;
  multiply_tiles(sums, operands, ring, k_end - k);
  if constexpr (has_low_parts) sums.merge_parts();

  const Region region{
      reinterpret_cast<char*>(c + own.result * gemm.c.matrix + own.row * gemm.c.line + own.column),
      gemm.c.line * result_bytes, min(gemm.m - own.row, tile_m),
      min(gemm.n - own.column, tile_n) * result_bytes};
  __syncthreads();  // C takes the ring's place
  write_tile(region, ring, sums.at[0], warp_row, warp_column, alpha, beta);
}
