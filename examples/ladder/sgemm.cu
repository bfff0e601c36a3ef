// A first SGEMM with tiles in shared memory, to set among the ladder's rungs:
//
//     isotach bench ladder --with sgemm.cu --groups '(n+15)//16,(m+15)//16' --threads 16,16

constexpr int TILE = 16;

// C = alpha A B + beta C, where A is m x k, B is k x n, and all are row-major.
__global__ void sgemm(int m, int n, int k, float alpha, const float* A, const float* B, float beta,
                      float* C) {
  __shared__ float a_tile[TILE][TILE];
  __shared__ float b_tile[TILE][TILE];
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  const int row = blockIdx.y * TILE + y;
  const int column = blockIdx.x * TILE + x;

  float sum = 0.0f;
  for (int k0 = 0; k0 < k; k0 += TILE) {
    a_tile[y][x] = row < m && k0 + x < k ? A[row * k + k0 + x] : 0.0f;
    b_tile[y][x] = k0 + y < k && column < n ? B[(k0 + y) * n + column] : 0.0f;
    __syncthreads();
    for (int p = 0; p < TILE; ++p) sum += a_tile[y][p] * b_tile[p][x];
    __syncthreads();
  }
  if (row < m && column < n) C[row * n + column] = alpha * sum + beta * C[row * n + column];
}
