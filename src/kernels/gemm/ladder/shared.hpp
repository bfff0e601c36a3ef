#pragma once

#include "kernels/gemm/ladder/toolkit.hpp"

namespace isotach::kernels::ladder {

/// Rung 3: a group keeps tiles of A and B in shared memory.
///
/// Each element is fetched from global memory once for the group, and not once for each thread that
/// uses it. A thread past the edge of C must stay, since it has its share of the tiles to fetch.
template <Real T>
void shared(const Tiles& tiles, const Gemm<T>& gemm) {
  const Group group(tiles.block_n, tiles.block_m);
  const Shared<T> a_tile("a_tile", {tiles.block_m, tiles.block_k});
  const Shared<T> b_tile("b_tile", {tiles.block_k, tiles.block_n});
  LET(first_row) = group_y() * tiles.block_m;
  LET(first_column) = group_x() * tiles.block_n;
  LET(row) = thread_y();
  LET(column) = thread_x();

  VAR(sum) = T{0};
  FOR (k0, 0, gemm.k, tiles.block_k) {
    const auto a = gemm.a.from(first_row, k0);
    const auto b = gemm.b.from(k0, first_column);
    group.share_out(tiles.block_m, tiles.block_k, [&](auto i, auto p) { a_tile(i, p) = a(i, p); });
    group.share_out(tiles.block_k, tiles.block_n, [&](auto p, auto j) { b_tile(p, j) = b(p, j); });
    barrier();  // the tiles are whole before anyone reads them

    for (int p = 0; p < tiles.block_k; ++p) sum = fma(a_tile(row, p), b_tile(p, column), sum);
    barrier();  // and everyone is done with them before they are replaced
  }

  gemm.store(first_row + row, first_column + column, sum);
}

}  // namespace isotach::kernels::ladder
