// A 2D convolution, for convolution.json. The input has a border, so that it is larger than the
// output by the filter's size less one.
//
// Each thread computes tile_size_y outputs of one column. With use_shared, a block first copies the
// input that it needs into shared memory.

__constant__ float filter[filter_size * filter_size];

constexpr int border = filter_size - 1;
constexpr int block_rows = block_size_y * tile_size_y;

extern "C" __global__ void convolution(float* output, const float* __restrict__ input, int width,
                                       int height) {
  const int left = blockIdx.x * block_size_x;
  const int top = blockIdx.y * block_rows;
  const int pitch = width + border;

#if use_shared
  __shared__ float patch[block_rows + border][block_size_x + border];
  for (int row = threadIdx.y; row < block_rows + border; row += block_size_y) {
    for (int column = threadIdx.x; column < block_size_x + border; column += block_size_x) {
      if (top + row < height + border && left + column < pitch)
        patch[row][column] = input[(top + row) * pitch + left + column];
    }
  }
  __syncthreads();
#endif

  const int column = threadIdx.x;
#pragma unroll
  for (int tile = 0; tile < tile_size_y; ++tile) {
    const int row = tile * block_size_y + threadIdx.y;
    if (top + row >= height || left + column >= width) return;

    float sum = 0;
#pragma unroll
    for (int i = 0; i < filter_size; ++i) {
#pragma unroll
      for (int j = 0; j < filter_size; ++j) {
#if use_shared
        const float value = patch[row + i][column + j];
#else
        const float value = input[(top + row + i) * pitch + left + column + j];
#endif
        sum += value * filter[i * filter_size + j];
      }
    }
    output[(top + row) * width + left + column] = sum;
  }
}
