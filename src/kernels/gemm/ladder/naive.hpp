#pragma once

#include "kernels/gemm/ladder/toolkit.hpp"

namespace isotach::kernels::ladder {

/// Rung 1: a thread for each element of C.
///
/// The threads of a warp differ in thread_x(), which here picks the row. So each load of A touches
/// as many cache lines as the warp has rows, and uses one element of each.
template <Real T>
void naive(const Tiles& tiles, const Gemm<T>& gemm) {
  group_size(tiles.block_m, tiles.block_n);
  LET(row) = group_y() * tiles.block_m + thread_x();
  LET(column) = group_x() * tiles.block_n + thread_y();

  IF (row < gemm.m && column < gemm.n) {
    VAR(sum) = T{0};
    FOR (p, 0, gemm.k) sum = fma(gemm.a(row, p), gemm.b(p, column), sum);
    gemm.store(row, column, sum);
  }
}

}  // namespace isotach::kernels::ladder
