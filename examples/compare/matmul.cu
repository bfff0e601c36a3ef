// C = A B for row-major n x n matrices, where n is a multiple of 128: the textbook kernel with 2D
// block tiling. matmul.wgsl is the same kernel, line for line. See docs/compare.md.

constexpr unsigned BM = 128, BN = 128, BK = 16;  // a block's tile of C, and its step along k
constexpr unsigned TM = 8, TN = 8;               // a thread's tile of C
constexpr unsigned THREADS = BM * BN / (TM * TN);

extern "C" __global__ void __launch_bounds__(THREADS)
    matmul(const float* a, const float* b, float* c, unsigned n) {
  __shared__ float a_tile[BM * BK];
  __shared__ float b_tile[BK * BN];
  float sums[TM * TN] = {};
  float a_part[TM];
  float b_part[TN];

  const unsigned t = threadIdx.x;
  const unsigned row0 = blockIdx.y * BM;
  const unsigned col0 = blockIdx.x * BN;
  const unsigned row = t / (BN / TN) * TM;
  const unsigned col = t % (BN / TN) * TN;

  for (unsigned k0 = 0; k0 < n; k0 += BK) {
    for (unsigned i = 0; i < BM * BK / THREADS; i++) {
      const unsigned e = t + i * THREADS;
      a_tile[e] = a[(row0 + e / BK) * n + k0 + e % BK];
    }
    for (unsigned i = 0; i < BK * BN / THREADS; i++) {
      const unsigned e = t + i * THREADS;
      b_tile[e] = b[(k0 + e / BN) * n + col0 + e % BN];
    }
    __syncthreads();
    for (unsigned k = 0; k < BK; k++) {
      for (unsigned i = 0; i < TM; i++) a_part[i] = a_tile[(row + i) * BK + k];
      for (unsigned j = 0; j < TN; j++) b_part[j] = b_tile[k * BN + col + j];
      for (unsigned i = 0; i < TM; i++) {
        for (unsigned j = 0; j < TN; j++) sums[i * TN + j] += a_part[i] * b_part[j];
      }
    }
    __syncthreads();
  }

  for (unsigned i = 0; i < TM; i++) {
    for (unsigned j = 0; j < TN; j++) c[(row0 + row + i) * n + col0 + col + j] = sums[i * TN + j];
  }
}
