#pragma once

#include "kernels/gemm/ladder/toolkit.hpp"

namespace isotach::kernels::ladder {

/// Rung 6: memory is moved in quads, four elements to an instruction.
///
/// A's tile is transposed on its way in, so that the rows which a thread wants at one k are
/// neighbours too. Its padding spreads those stores over the banks.
template <Real T>
void vectorized(const Tiles& tiles, const Gemm<T>& gemm) {
  const Group group(tiles.thread_columns(), tiles.thread_rows());
  const Shared<T> a_tile("a_tile", {tiles.block_k, tiles.block_m}, Padding{quad});
  const Shared<Quad<T>> b_tile("b_tile", {tiles.block_k, tiles.block_n / quad});
  LET(first_row) = group_y() * tiles.block_m;
  LET(first_column) = group_x() * tiles.block_n;
  LET(row) = thread_y() * tiles.thread_m;
  LET(column_quad) = thread_x() * (tiles.thread_n / quad);

  SumTile<T> sums(tiles.thread_m, tiles.thread_n);
  FOR (k0, 0, gemm.k, tiles.block_k) {
    const auto a = gemm.a.from(first_row, k0);
    const auto b = gemm.b.from(k0, first_column);
    group.share_out(tiles.block_m, tiles.block_k / quad, [&](auto i, auto q) {
      LET(along_k) = a.quad_at(i, q);
      for (int p = 0; p < quad; ++p) a_tile(q * quad + p, i) = along_k[p];
    });
    group.share_out(tiles.block_k, tiles.block_n / quad,
                    [&](auto p, auto q) { b_tile(p, q) = b.quad_at(p, q); });
    barrier();

    for (int p = 0; p < tiles.block_k; ++p) {
      const Fragment<T> of_a("a", tiles.thread_m, [&](int i) { return a_tile(p, row + i); });
      const Fragment<T> of_b("b", tiles.thread_n / quad,
                             [&](int q) { return b_tile(p, column_quad + q); });
      sums.add_outer_product(of_a, of_b);
    }
    barrier();
  }

  for (int i = 0; i < tiles.thread_m; ++i) {
    for (int q = 0; q < tiles.thread_n / quad; ++q) {
      gemm.store_quad(first_row + row + i, first_column + (column_quad + q) * quad,
                      sums.quad_at(i, q));
    }
  }
}

}  // namespace isotach::kernels::ladder
