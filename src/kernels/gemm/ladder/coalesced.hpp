#pragma once

#include "kernels/gemm/ladder/toolkit.hpp"

namespace isotach::kernels::ladder {

/// Rung 2: neighbouring threads take neighbouring columns.
///
/// Only thread_x() and thread_y() have changed places. Now a warp reads one element of A and one
/// unbroken run of B, which the memory system serves as one request each.
template <Real T>
void coalesced(const Tiles& tiles, const Gemm<T>& gemm) {
  group_size(tiles.block_n, tiles.block_m);
  LET(row) = group_y() * tiles.block_m + thread_y();
  LET(column) = group_x() * tiles.block_n + thread_x();

  IF (row < gemm.m && column < gemm.n) {
    VAR(sum) = T{0};
    FOR (p, 0, gemm.k) sum = fma(gemm.a(row, p), gemm.b(p, column), sum);
    gemm.store(row, column, sum);
  }
}

}  // namespace isotach::kernels::ladder
