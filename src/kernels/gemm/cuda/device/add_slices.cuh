// C = alpha (the sum of the slices) + beta C. `ways` neighbouring threads share the slices of 16
// bytes of sums. The order of the additions is fixed, so the result is the same on every run.
//
// Constants: Sum, Result, reads_c, threads, ways. The slices' strides are in `gemm.a`.

constexpr int lanes = 16 / sizeof(Sum);
using Chunk = Pack<Sum, lanes>;

extern "C" __global__ __launch_bounds__(threads) void add_slices(GemmArguments gemm,
                                                                 const Sum* slices, Result* c,
                                                                 Sum alpha, Sum beta) {
  const u32 per_row = ceil_div(gemm.n, lanes);
  const u32 index = blockIdx.x * (threads / ways) + threadIdx.x / ways;
  const int column = index % per_row * lanes;
  const int row = index / per_row % gemm.m;
  const i64 matrix = index / per_row / gemm.m;
  const int count = matrix < gemm.batch ? gemm.slices : 0;
  slices += matrix * gemm.slices * gemm.a.matrix + row * gemm.a.line + column;
  c += matrix * gemm.c.matrix + row * gemm.c.line + column;
  wait_for_previous_kernel();

  Chunk total{};
#pragma unroll 4
  for (int slice = threadIdx.x % ways; slice < count; slice += ways) {
    const Chunk part = *reinterpret_cast<const Chunk*>(slices + slice * gemm.a.matrix);
#pragma unroll
    for (int i = 0; i < lanes; ++i) total.at[i] += part.at[i];
  }
#pragma unroll
  for (int i = 0; i < lanes; ++i) {
#pragma unroll
    for (int distance = 1; distance < ways; distance *= 2)
      total.at[i] += __shfl_xor_sync(~0U, total.at[i], distance);
  }

  if (count == 0 || threadIdx.x % ways != 0) return;
#pragma unroll
  for (int i = 0; i < lanes; ++i) {
    if (column + i >= gemm.n) break;
    Sum value = alpha * total.at[i];
    if constexpr (reads_c) value += beta * widen(c[i]);
    c[i] = narrow<Result>(value);
  }
}
