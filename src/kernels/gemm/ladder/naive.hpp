#pragma once

#include "kernels/gemm/ladder/toolkit.hpp"

namespace isotach::kernels::ladder {

/// Rung 1: a thread for each element of C.
///
/// The threads of a warp differ in thread_x(), which here picks the row. So each load of A touches
/// as many cache lines as the warp has rows, and uses one element of each.
///
/// FOR is a loop on the device. A plain `for` runs while the kernel is traced, and so is unrolled.
template <Real T>
void naive(const Tiles& tiles, const Gemm<T>& gemm) {
  group_size(tiles.block_m, tiles.block_n);
  LET(row) = group_y() * tiles.block_m + thread_x();
  LET(column) = group_x() * tiles.block_n + thread_y();

  IF (row < gemm.m && column < gemm.n) {
    VAR(sum) = T{0};
    FOR (k0, 0, gemm.k, tiles.block_k) {
      const auto a = gemm.a.from(row, k0);
      const auto b = gemm.b.from(k0, column);
      for (int p = 0; p < tiles.block_k; ++p) sum = fma(a(0, p), b(p, 0), sum);
    }
    gemm.store(row, column, sum);
  }
}

}  // namespace isotach::kernels::ladder
