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
    FOR (k0, 0, gemm.k, tiles.block_k) {
      const auto a = gemm.a.from(row, k0);
      const auto b = gemm.b.from(k0, column);
      for (int p = 0; p < tiles.block_k; ++p) sum = fma(a(0, p), b(p, 0), sum);
    }
    gemm.store(row, column, sum);
  }
}

}  // namespace isotach::kernels::ladder
