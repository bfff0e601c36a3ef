// Copies matrices so that the other direction is contiguous, a square tile to a block.
//
// Constants: Element, threads, side.

extern "C" __global__ __launch_bounds__(threads) void transpose(CopyArguments copy,
                                                                const Element* from, Element* to) {
  __shared__ Element tile[side][side + 1];
  wait_for_previous_kernel();
  const int across = ceil_div(copy.length, side);
  const int down = ceil_div(copy.lines, side);
  const int first_element = blockIdx.x % across * side;
  const int first_line = blockIdx.x / across % down * side;
  const int matrix = blockIdx.x / across / down;
  from += matrix * copy.from.matrix + first_line * copy.from.line + first_element;
  to += matrix * copy.to.matrix + first_element * copy.to.line + first_line;
  const int lines = copy.lines - first_line;
  const int length = copy.length - first_element;

  constexpr int rows_at_once = threads / side;
  const int x = threadIdx.x % side;
  Element carried[side / rows_at_once] = {};
#pragma unroll
  for (int i = 0; i < side / rows_at_once; ++i) {
    const int y = i * rows_at_once + threadIdx.x / side;
    if (y < lines && x < length) carried[i] = from[y * copy.from.line + x];
  }
#pragma unroll
  for (int i = 0; i < side / rows_at_once; ++i)
    tile[i * rows_at_once + threadIdx.x / side][x] = carried[i];
  __syncthreads();
#pragma unroll
  for (int i = 0; i < side / rows_at_once; ++i) {
    const int y = i * rows_at_once + threadIdx.x / side;
    if (y < length && x < lines) to[y * copy.to.line + x] = tile[x][y];
  }
}
