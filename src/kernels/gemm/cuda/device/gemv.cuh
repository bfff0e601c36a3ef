// A few vectors times a matrix, which goes from memory straight to registers and is used once.
//
// The vectors are the rows of A and the matrix is B, or if `is_mirrored` the columns of B and A.
// A block sums `vectors` x `tile_outputs` of C. Its threads form `teams`, each for some of the
// outputs, and the `ways` threads of a team take turns along k.
//
// Constants: those of a Product, is_mirrored, vectors, ways, and
//   width   elements in a load from the matrix. It divides the length of a line.
//   abreast loads that a thread makes at one place in k
//   unroll  places in k that it loads from before it uses any

#include "gemv_loaded.cuh"
#include "thin.cuh"

constexpr bool matrix_along_k = is_mirrored ? a_along_k : b_along_k;
constexpr bool vectors_along_k = is_mirrored ? b_along_k : a_along_k;
constexpr int load_depth = matrix_along_k ? width : 1;
constexpr int load_outputs = width / load_depth;
constexpr int teams = threads / ways;
constexpr int thread_outputs = abreast * load_outputs;
constexpr int tile_outputs = teams * thread_outputs;

// Neighbouring threads read neighbouring memory, so that decides which of them form a team.
constexpr int way_stride = matrix_along_k ? 1 : teams;
constexpr int team_stride = matrix_along_k ? ways : 1;
constexpr int ways_in_warp = way_stride >= 32 ? 1 : ways < 32 / way_stride ? ways : 32 / way_stride;
constexpr int warps_in_team = ways / ways_in_warp;

/// How much of k a team takes with one load from each thread.
constexpr int turn = ways * load_depth;
/// How much of k a block prefetches before it may load: 256 bytes to a thread.
constexpr int early_depth = 256 / int(abreast * width * sizeof(Element)) * turn;

__device__ inline int all_vectors(const GemmArguments& gemm) {
  return is_mirrored ? gemm.n : gemm.m;
}
__device__ inline int all_outputs(const GemmArguments& gemm) {
  return is_mirrored ? gemm.m : gemm.n;
}
__device__ inline int own_way() { return threadIdx.x / way_stride % ways; }

/// Which of the block's outputs is this thread's output `i`.
__device__ inline int output_of(int i) {
  const int team = threadIdx.x / team_stride % teams;
  return (i / load_outputs * teams + team) * load_outputs + i % load_outputs;
}

/// Adds up each team's sums, within warps and then between them, and finishes C.
__device__ inline void write_results(const GemmArguments& gemm, const Place& place,
                                     Sum (&sums)[vectors][thread_outputs], Result* c, Sum alpha,
                                     Sum beta) {
  extern __shared__ Sum of_warps[][vectors][tile_outputs];
#pragma unroll
  for (int v = 0; v < vectors; ++v) {
#pragma unroll
    for (int i = 0; i < thread_outputs; ++i) {
#pragma unroll
      for (int distance = 1; distance < ways_in_warp; distance *= 2)
        sums[v][i] += __shfl_xor_sync(~0U, sums[v][i], distance * way_stride);
      if (own_way() % ways_in_warp == 0)
        of_warps[own_way() / ways_in_warp][v][output_of(i)] = sums[v][i];
    }
  }
  __syncthreads();

  c += (place.matrix * gemm.slices + place.slice) * gemm.c.matrix;
#pragma unroll 1
  for (int i = threadIdx.x; i < vectors * tile_outputs; i += threads) {
    const int v = is_mirrored ? i % vectors : i / tile_outputs;
    const int output = is_mirrored ? i / vectors : i % tile_outputs;
    const int row = place.row + v;
    const int column = place.column + output;
    if (row >= all_vectors(gemm) || column >= all_outputs(gemm)) continue;
    Sum total = 0;
#pragma unroll
    for (int warp = 0; warp < warps_in_team; ++warp) total += of_warps[warp][v][output];
    Result& result = is_mirrored ? c[column * gemm.c.line + row] : c[row * gemm.c.line + column];
    total *= alpha;
    if constexpr (reads_c) total += beta * widen(result);
    result = narrow<Result>(total);
  }
}

// Without the 1 the compiler saves registers, by issuing each load only when it is needed.
extern "C" __global__ __launch_bounds__(threads, 1) void gemv(GemmArguments gemm, const Element* a,
                                                              const Element* b, Result* c,
                                                              Sum alpha, Sum beta) {
  const Strides vector_strides = is_mirrored ? gemm.b : gemm.a;
  const Strides matrix_strides = is_mirrored ? gemm.a : gemm.b;
  const i64 vector_step = vectors_along_k ? 1 : vector_strides.line;
  const i64 matrix_step = matrix_along_k ? 1 : matrix_strides.line;

  const Place place =
      place_of_block(gemm, all_vectors(gemm), vectors, all_outputs(gemm), tile_outputs);

  // Past an edge the last line is read again, which needs no test in the loop.
  const int first_k = place.first_k + own_way() * load_depth;
  const Element* vector[vectors];
  const Element* matrix[abreast];
#pragma unroll
  for (int v = 0; v < vectors; ++v) {
    vector[v] =
        (is_mirrored ? b : a) + place.matrix * vector_strides.matrix + first_k * vector_step +
        min(place.row + v, all_vectors(gemm) - 1) * (vectors_along_k ? vector_strides.line : 1);
  }
#pragma unroll
  for (int i = 0; i < abreast; ++i) {
    const int output =
        min(place.column + output_of(i * load_outputs), all_outputs(gemm) - load_outputs);
    matrix[i] = (is_mirrored ? a : b) + place.matrix * matrix_strides.matrix +
                first_k * matrix_step + output * (matrix_along_k ? matrix_strides.line : 1);
  }
  const int depth = place.depth - own_way() * load_depth;
  if (may_be_early()) {
#pragma unroll 4
    for (int k = 0; k < min(depth, early_depth); k += turn) {
#pragma unroll
      for (int i = 0; i < abreast; ++i) prefetch<width>(matrix[i] + k * matrix_step);
    }
  }
  wait_for_previous_kernel();

  Sum sums[vectors][thread_outputs] = {};
#pragma unroll 1
  for (int k = 0; k < depth; k += unroll * turn) {
    Loaded<width> from_matrix[unroll][abreast] = {};
    Loaded<load_depth> from_vector[unroll][vectors] = {};
#pragma unroll
    for (int u = 0; u < unroll; ++u) {
      const int at = k + u * turn;
      if (at >= depth) continue;
#pragma unroll
      for (int i = 0; i < abreast; ++i) from_matrix[u][i].load_once(matrix[i] + at * matrix_step);
#pragma unroll
      for (int v = 0; v < vectors; ++v) from_vector[u][v].load(vector[v] + at * vector_step);
    }
#pragma unroll
    for (int u = 0; u < unroll; ++u) {
#pragma unroll
      for (int i = 0; i < abreast * width; ++i) {
        const Sum value = from_matrix[u][i / width][i % width];
#pragma unroll
        for (int v = 0; v < vectors; ++v)
          sums[v][i / load_depth] += value * from_vector[u][v][i % load_depth];
      }
    }
  }
  write_results(gemm, place, sums, c, alpha, beta);
}
