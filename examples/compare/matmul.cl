// C = A B for row-major n x n matrices, where n is a multiple of 128: the textbook kernel with 2D
// block tiling. matmul.cu is the same kernel, line for line. See docs/compare.md.

enum { BM = 128, BN = 128, BK = 16 };  // a group's tile of C, and its step along k
enum { TM = 8, TN = 8 };               // a thread's tile of C
enum { THREADS = BM * BN / (TM * TN) };

__kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
void matmul(__global const float* a, __global const float* b, __global float* c, uint n) {
  __local float a_tile[BM * BK];
  __local float b_tile[BK * BN];
  float sums[TM * TN] = {0};
  float a_part[TM];
  float b_part[TN];

  const uint t = get_local_id(0);
  const uint row0 = get_group_id(1) * BM;
  const uint col0 = get_group_id(0) * BN;
  const uint row = t / (BN / TN) * TM;
  const uint col = t % (BN / TN) * TN;

  for (uint k0 = 0; k0 < n; k0 += BK) {
    for (uint i = 0; i < BM * BK / THREADS; i++) {
      const uint e = t + i * THREADS;
      a_tile[e] = a[(row0 + e / BK) * n + k0 + e % BK];
    }
    for (uint i = 0; i < BK * BN / THREADS; i++) {
      const uint e = t + i * THREADS;
      b_tile[e] = b[(k0 + e / BN) * n + col0 + e % BN];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint k = 0; k < BK; k++) {
      for (uint i = 0; i < TM; i++) a_part[i] = a_tile[(row + i) * BK + k];
      for (uint j = 0; j < TN; j++) b_part[j] = b_tile[k * BN + col + j];
      for (uint i = 0; i < TM; i++) {
        for (uint j = 0; j < TN; j++) sums[i * TN + j] += a_part[i] * b_part[j];
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  for (uint i = 0; i < TM; i++) {
    for (uint j = 0; j < TN; j++) c[(row0 + row + i) * n + col0 + col + j] = sums[i * TN + j];
  }
}
