// Empties the ranges.

extern "C" __global__ __launch_bounds__(threads) void split_clear(i64 count, u32* words) {
  wait_for_previous_kernel();
  const i64 index = i64{blockIdx.x} * threads + threadIdx.x;
  if (index < count) words[index] = 0;
}
