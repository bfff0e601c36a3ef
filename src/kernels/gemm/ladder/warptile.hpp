#pragma once

#include "kernels/gemm/ladder/toolkit.hpp"

namespace isotach::kernels::ladder {

inline constexpr int warp_rows = 4;
inline constexpr int warp_columns = 8;

/// Rung 7: each warp has a compact tile of C, in which its threads interleave.
///
/// A thread's quads now lie a whole warp apart, so each read of shared memory by a warp is one
/// unbroken run of at most 32 elements, with no two in one bank. It is right for a warp of any
/// size, and fastest for one of 32.
template <Real T>
void warptile(const Tiles& tiles, const Gemm<T>& gemm) {
  const Group group(warp_rows * warp_columns, tiles.threads() / (warp_rows * warp_columns));
  const Shared<T> a_tile("a_tile", {tiles.block_k, tiles.block_m}, Padding{quad});
  const Shared<Quad<T>> b_tile("b_tile", {tiles.block_k, tiles.block_n / quad});
  LET(first_row) = group_y() * tiles.block_m;
  LET(first_column) = group_x() * tiles.block_n;

  // Threads next to each other share a column, which lets NVIDIA's cores serve both with one read.
  const int warps_across = tiles.thread_columns() / warp_columns;
  LET(warp) = thread_y();
  LET(lane_row) = thread_x() / (2 * warp_columns) * 2 + thread_x() % 2;
  LET(lane_column) = thread_x() / 2 % warp_columns;
  LET(row) = warp / warps_across * (warp_rows * tiles.thread_m) + lane_row * quad;
  LET(column_quad) = warp % warps_across * (warp_columns * tiles.thread_n / quad) + lane_column;
  const auto nth_row = [&](int i) { return row + (i / quad * warp_rows * quad + i % quad); };
  const auto nth_quad = [&](int q) { return column_quad + q * warp_columns; };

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
      const Fragment<T> of_a("a", tiles.thread_m, [&](int i) { return a_tile(p, nth_row(i)); });
      const Fragment<T> of_b("b", tiles.thread_n / quad,
                             [&](int q) { return b_tile(p, nth_quad(q)); });
      sums.add_outer_product(of_a, of_b);
    }
    barrier();
  }

  for (int i = 0; i < tiles.thread_m; ++i) {
    for (int q = 0; q < tiles.thread_n / quad; ++q) {
      gemm.store_quad(first_row + nth_row(i), first_column + nth_quad(q) * quad,
                      sums.quad_at(i, q));
    }
  }
}

}  // namespace isotach::kernels::ladder
