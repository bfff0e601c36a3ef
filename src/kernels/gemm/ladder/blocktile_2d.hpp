#pragma once

#include "kernels/gemm/ladder/toolkit.hpp"

namespace isotach::kernels::ladder {

/// Rung 5: a thread computes a small rectangle of C.
///
/// At each k it reads a few elements of A and a few of B, and multiplies every pair. For 8 x 8 that
/// is 64 products from 16 reads.
template <Real T>
void blocktile_2d(const Tiles& tiles, const Gemm<T>& gemm) {
  const Group group(tiles.thread_columns(), tiles.thread_rows());
  const Shared<T> a_tile("a_tile", {tiles.block_m, tiles.block_k});
  const Shared<T> b_tile("b_tile", {tiles.block_k, tiles.block_n});
  LET(first_row) = group_y() * tiles.block_m;
  LET(first_column) = group_x() * tiles.block_n;
  LET(row) = thread_y() * tiles.thread_m;
  LET(column) = thread_x() * tiles.thread_n;

  SumTile<T> sums(tiles.thread_m, tiles.thread_n);
  FOR (k0, 0, gemm.k, tiles.block_k) {
    const auto a = gemm.a.from(first_row, k0);
    const auto b = gemm.b.from(k0, first_column);
    group.share_out(tiles.block_m, tiles.block_k, [&](auto i, auto p) { a_tile(i, p) = a(i, p); });
    group.share_out(tiles.block_k, tiles.block_n, [&](auto p, auto j) { b_tile(p, j) = b(p, j); });
    barrier();

    for (int p = 0; p < tiles.block_k; ++p) {
      const Fragment<T> of_a("a", tiles.thread_m, [&](int i) { return a_tile(row + i, p); });
      const Fragment<T> of_b("b", tiles.thread_n, [&](int j) { return b_tile(p, column + j); });
      sums.add_outer_product(of_a, of_b);
    }
    barrier();
  }

  for (int i = 0; i < tiles.thread_m; ++i) {
    for (int j = 0; j < tiles.thread_n; ++j)
      gemm.store(first_row + row + i, first_column + column + j, sums(i, j));
  }
}

}  // namespace isotach::kernels::ladder
