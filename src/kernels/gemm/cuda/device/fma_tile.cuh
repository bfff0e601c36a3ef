#pragma once

// One tile of an exact f32 product. Every instruction that is no FFMA takes an FFMA's turn, so the
// inner loop holds nothing but those and 16-byte reads of shared memory, and is short enough to
// stay in the instruction cache. Copies and edges are dealt with outside it, once for each stage.
//
// Constants: those of a Product; tile_m, tile_n, tile_k and stages; teams, which take turns of
// `unroll` steps along k; lanes_m, a warp's rows of threads; sums_m and sums_n, for each thread;
// holds_b; a_is_turned and b_is_turned; and a_unit, b_unit and c_unit, the elements in each copy.

#include "fma_pipeline.cuh"

constexpr int lanes_n = 32 / lanes_m;
constexpr int warp_m = lanes_m * sums_m;
constexpr int warp_n = lanes_n * sums_n;
constexpr int warps_m = tile_m / warp_m;
constexpr int warps_n = tile_n / warp_n;

using A = Staged<tile_m, sums_m, lanes_m, a_along_k, a_is_turned>;
using B = Staged<tile_n, sums_n, lanes_n, b_along_k, b_is_turned>;
using ACopier = CopierFor<A, a_unit>::Type;
using BCopier = CopierFor<B, b_unit>::Type;
using Stages = Pipeline<A, B, ACopier, BCopier>;

constexpr int sums_pitch = tile_n + 4;

/// Where a thread works in the tile.
struct Seat {
  int team;
  int row;  ///< Its warp's first.
  int column;
  int lane_m;
  int lane_n;
};

/// Each four lanes form a square. Then pairs of them read the same 16 bytes, of A and of B alike,
/// which shared memory serves in half the time.
__device__ inline Seat seat_of_thread() {
  const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0);
  const int square = threadIdx.x % 32 / 4;
  return {teams == 1 ? 0 : warp / (warps_m * warps_n), warp / warps_n % warps_m * warp_m,
          warp % warps_n * warp_n, square / (lanes_n / 2) * 2 + int(threadIdx.x / 2 % 2),
          square % (lanes_n / 2) * 2 + int(threadIdx.x % 2)};
}

struct Sums {
  f32 at[sums_m][sums_n];

  /// The register file has two ports, and an FFMA three inputs. So one operand's value is held in
  /// the operand cache while the FFMAs go to and fro through the other's.
  __device__ void add_product(const A::Values& a, const B::Values& b) {
    constexpr int held_count = holds_b ? sums_n : sums_m;
    constexpr int other_count = holds_b ? sums_m : sums_n;
#pragma unroll
    for (int held = 0; held < held_count; ++held) {
#pragma unroll
      for (int step = 0; step < other_count; ++step) {
        const int other = held % 2 == 0 ? step : other_count - 1 - step;
        const int i = holds_b ? other : held;
        const int j = holds_b ? held : other;
        // The compiler would reorder calls of fmaf.
        asm volatile("fma.rn.f32 %0, %1, %2, %0;" : "+f"(at[i][j]) : "f"(a.at[i]), "f"(b.at[j]));
      }
    }
  }
};

/// An instruction that does nothing, and that the assembler moves no other across. Without it, it
/// sinks each read to just before its use, and shuffles the FFMAs until a fifth of them collide in
/// the register file's banks.
__device__ inline void keep_order() { asm volatile("pmevent.mask 0;" ::: "memory"); }

__device__ inline Sums multiply(Stages& pipeline, const Seat& seat, int depth, bool has_work) {
  const int k = seat.team * unroll;
  const A::Reader a_start(shared, seat.row, seat.lane_m, k);
  const B::Reader b_start(shared + A::size, seat.column, seat.lane_n, k);
  const int skipped = has_work ? k : tile_k;  // A warp past the edge of C leaves others its turns.

  // The values that one step reads are multiplied in the next, which hides the reads' latency.
  Sums sums{};
  A::Values a_values{};
  B::Values b_values{};
#pragma unroll 1
  for (; depth > 0; depth -= tile_k) {
    const int stage = pipeline.next();
    A::Reader a_reader = a_start;
    B::Reader b_reader = b_start;
    a_reader.skip(stage * Stages::stage_size);
    b_reader.skip(stage * Stages::stage_size);
#pragma unroll 1
    for (int left = min(tile_k, depth) - skipped; left > 0; left -= teams * unroll) {
#pragma unroll
      for (int step = 0; step < unroll; ++step) {
        if (step != 0) keep_order();
        const A::Values a_next = a_reader.read(step);
        const B::Values b_next = b_reader.read(step);
        sums.add_product(a_values, b_values);
        a_values = a_next;
        b_values = b_next;
      }
      a_reader.skip(A::place(0, teams * unroll));
      b_reader.skip(B::place(0, teams * unroll));
    }
  }
  sums.add_product(a_values, b_values);
  return sums;
}

/// Scaling them here leaves the compiler free to keep each sum in the bank that suits its FFMAs.
__device__ inline void share_sums(const Seat& seat, const Sums& sums, f32 alpha) {
  f32* corner = shared + (seat.team * tile_m + seat.row) * sums_pitch + seat.column;
#pragma unroll
  for (int i = 0; i < sums_m; ++i) {
    f32* row = corner + A::line_of(seat.lane_m, i) * sums_pitch;
#pragma unroll
    for (int j = 0; j < sums_n; ++j) {
      const f32* sum = &sums.at[i][j];
      f32* to = row + B::line_of(seat.lane_n, j);
      if (B::run_at(j) != 4) {
        *to = alpha * *sum;
      } else if (j % 4 == 0) {
        *reinterpret_cast<Pack<f32, 4>*>(to) = {alpha * sum[0], alpha * sum[1], alpha * sum[2],
                                                alpha * sum[3]};
      }
    }
  }
}

/// Adds up the teams' sums, and writes `unit` neighbours of C with each instruction.
template <int unit>
__device__ inline void store_sums(f32* c, i64 stride, int rows, int columns, f32 beta) {
  using Piece = Pack<f32, unit>;
  constexpr int across = 32 / unit;
  constexpr int down = threads / across;
  constexpr int pieces = ceil_div(tile_n, 32);
  const int x = threadIdx.x % across * unit;
  int row = threadIdx.x / across;
  c += row * stride + x;
#pragma unroll 2
  for (; row < rows; row += down, c += down * stride) {
    Piece old[pieces];
#pragma unroll
    for (int p = 0; p < pieces; ++p) {
      if (reads_c && x + 32 * p < columns) old[p] = *reinterpret_cast<const Piece*>(c + 32 * p);
    }
#pragma unroll
    for (int p = 0; p < pieces; ++p) {
      if (x + 32 * p >= columns) continue;
      const f32* from = shared + row * sums_pitch + x + 32 * p;
      Piece total = *reinterpret_cast<const Piece*>(from);
#pragma unroll
      for (int team = 1; team < teams; ++team) {
        const Piece part = *reinterpret_cast<const Piece*>(from + team * tile_m * sums_pitch);
#pragma unroll
        for (int i = 0; i < unit; ++i) total.at[i] += part.at[i];
      }
#pragma unroll
      for (int i = 0; i < unit && reads_c; ++i) total.at[i] += beta * old[p].at[i];
      *reinterpret_cast<Piece*>(c + 32 * p) = total;
    }
  }
}

/// `layer` counts the slices of every matrix.
__device__ inline void compute_tile(const GemmArguments& gemm, const ACopier::Source& a,
                                    const BCopier::Source& b, f32* c, f32 alpha, f32 beta,
                                    u32 layer, int row, int column) {
  const int matrix = layer / gemm.slices;
  const int k = layer % gemm.slices * gemm.slice_depth;
  const int rows = min(tile_m, gemm.m - row);
  const int columns = min(tile_n, gemm.n - column);
  const int depth = min(gemm.slice_depth, gemm.k - k);
  const Seat seat = seat_of_thread();
  Stages pipeline(ACopier(a, gemm.a, {matrix, row, k, rows}),
                  BCopier(b, gemm.b, {matrix, column, k, columns}), k, depth);
  const Sums sums = multiply(pipeline, seat, depth, seat.row < rows && seat.column < columns);

  c += layer * gemm.c.matrix + row * gemm.c.line + column;
  __syncthreads();
  share_sums(seat, sums, alpha);
  __syncthreads();
  if (c_unit == 4 && columns % 4 == 0) {
    store_sums<4>(c, gemm.c.line, rows, columns, beta);
  } else {
    store_sums<1>(c, gemm.c.line, rows, columns, beta);
  }
}
