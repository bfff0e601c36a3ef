#pragma once

#include "kernels/gemm/ladder/toolkit.hpp"

namespace isotach::kernels::ladder {

/// Rung 4: a thread computes a short column of C.
///
/// One read of B now serves thread_m products, from a register. Shared memory, which was read twice
/// for each product, is read little more than once.
template <Real T>
void blocktile_1d(const Tiles& tiles, const Gemm<T>& gemm) {
  const Group group(tiles.block_n, tiles.thread_rows());
  const Shared<T> a_tile("a_tile", {tiles.block_m, tiles.block_k});
  const Shared<T> b_tile("b_tile", {tiles.block_k, tiles.block_n});
  LET(first_row) = group_y() * tiles.block_m;
  LET(first_column) = group_x() * tiles.block_n;
  LET(row) = thread_y() * tiles.thread_m;
  LET(column) = thread_x();

  SumTile<T> sums(tiles.thread_m, 1);
  FOR (k0, 0, gemm.k, tiles.block_k) {
    const auto a = gemm.a.from(first_row, k0);
    const auto b = gemm.b.from(k0, first_column);
    group.share_out(tiles.block_m, tiles.block_k, [&](auto i, auto p) { a_tile(i, p) = a(i, p); });
    group.share_out(tiles.block_k, tiles.block_n, [&](auto p, auto j) { b_tile(p, j) = b(p, j); });
    barrier();

    for (int p = 0; p < tiles.block_k; ++p) {
      LET(of_b) = b_tile(p, column);
      for (int i = 0; i < tiles.thread_m; ++i)
        sums(i, 0) = fma(a_tile(row + i, p), of_b, sums(i, 0));
    }
    barrier();
  }

  for (int i = 0; i < tiles.thread_m; ++i)
    gemm.store(first_row + row + i, first_column + column, sums(i, 0));
}

}  // namespace isotach::kernels::ladder
