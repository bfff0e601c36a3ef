#include "kernels/gemm/tiled_kernel.hpp"

#include <functional>
#include <map>
#include <vector>

#include <fmt/format.h>

#include <isotach/detail/trace.hpp>
#include <isotach/lang/macros.hpp>

#include "kernels/gemm/registers.hpp"
#include "kernels/gemm/tile_loader.hpp"

namespace isotach::kernels {
namespace {

using namespace lang;

void describe_gemm(const TiledKernel& kernel) {
  const auto order = [](bool row_major) { return row_major ? "row" : "column"; };
  describe(fmt::format(
      "C = alpha A B{}. A is m x k and {}-major, B is k x n and {}-major, C is row-major.\n"
      "Offsets and strides count scalars. m, n and k are at least 1.",
      kernel.reads_c ? " + beta C" : ", ignoring beta", order(kernel.a.along_k),
      order(!kernel.b.along_k)));
  const auto require = [](int lanes, char extent, char operand) {
    if (lanes == 1) return;
    describe(fmt::format("{1}, {2}_offset, ld{2} and {2}_batch_stride are multiples of {0}.", lanes,
                         extent, operand));
  };
  require(kernel.a.lanes, kernel.a.along_k ? 'k' : 'm', 'a');
  require(kernel.b.lanes, kernel.b.along_k ? 'k' : 'n', 'b');
  require(kernel.c_lanes, 'n', 'c');
  describe(fmt::format("Groups: ceil(n / {}) x ceil(m / {}) x the batch size.",
                       kernel.tiling.block_n, kernel.tiling.block_m));
}

// clang-format off
template <Real T>
void gemm(const TiledKernel& kernel,
          Val<u32> m, Val<u32> n, Val<u32> k, Val<T> alpha, Val<T> beta,
          In<Vec<T>> a, Val<u32> a_offset, Val<u32> lda, Val<u32> a_batch_stride,
          In<Vec<T>> b, Val<u32> b_offset, Val<u32> ldb, Val<u32> b_batch_stride,
          InOut<Vec<T>> c, Val<u32> c_offset, Val<u32> ldc, Val<u32> c_batch_stride) {
  // clang-format on
  const Tiling& tiling = kernel.tiling;
  describe_gemm(kernel);
  group_size(tiling.threads());
  resident_groups(tiling.resident);

  comment("Each warp is 4 x 8 threads, paired so that neighbours read the same shared words.");
  LET(warp) = thread_x() / 32;
  LET(lane) = thread_x() % 32;
  const int warp_columns = tiling.thread_columns() / 8;
  LET(thread_row) = warp / warp_columns * 4 + lane / 16 * 2 + lane % 2;
  LET(thread_column) = warp % warp_columns * 8 + lane / 2 % 8;
  LET(first_row) = group_y() * tiling.block_m;
  LET(first_column) = group_x() * tiling.block_n;

  comment("What this thread carries of each tile. Lines past the edge repeat the last one.");
  TileLoader<T> a_tiles("a", {tiling.block_m, tiling.thread_m, tiling.block_k, tiling.threads()},
                        kernel.a, {a, a_offset + group_z() * a_batch_stride, lda, m, first_row});
  TileLoader<T> b_tiles("b", {tiling.block_n, tiling.thread_n, tiling.block_k, tiling.threads()},
                        kernel.b, {b, b_offset + group_z() * b_batch_stride, ldb, n, first_column});

  comment("The first tile takes the remainder of k, so that all the others are whole.");
  LET(steps) = (k - 1) / tiling.block_k + 1;
  LET(first_depth) = k - (steps - 1) * tiling.block_k;
  a_tiles.fetch_first(first_depth);
  b_tiles.fetch_first(first_depth);

  const auto read = [&](const Val<u32>& stage, int p) {
    return Fragments<T>{a_tiles.fragments(stage, p, thread_row),
                        b_tiles.fragments(stage, p, thread_column)};
  };
  const auto fetch_after = [&](const Val<u32>& step) {
    LET(k0) = first_depth + step * tiling.block_k;
    if (tiling.fetch_guarded == 0) {
      a_tiles.fetch_clamped(k0, k);
      b_tiles.fetch_clamped(k0, k);
      return;
    }
    IF (k0 < k) {
      a_tiles.fetch(k0);
      b_tiles.fetch(k0);
    }
  };
  // The fetch is first used in the loop's next pass. Were it used in this one, compilers would sink
  // it down to its use to save registers, and every step would wait for memory: a sixth slower.
  const auto begin_step = [&](const Val<u32>& step) {
    comment("Share the tiles that have arrived, and send for the next ones.");
    LET(filled) = step % 2;
    a_tiles.stash(filled);
    b_tiles.stash(filled);
    if (tiling.fetch_early != 0) fetch_after(step);
    barrier();
    Fragments<T> first = read(filled, 0);
    if (tiling.fetch_early == 0) fetch_after(step);
    return first;
  };

  CarriedFragments<T> ahead(begin_step(0));
  Sums<T> sums(tiling.thread_m, tiling.thread_n, tiling.sum_lanes);
  FOR (step, 0, steps) {
    comment("Each k is multiplied while the next is read, so that nothing waits on the barrier.");
    LET(stage) = step % 2;
    std::vector<Fragments<T>> at_k{ahead.get()};
    for (int p = 1; p < tiling.block_k; ++p) {
      const Fragments<T> next = read(stage, p);
      sums.add_outer_product(at_k.back());
      at_k.push_back(next);
    }
    ahead.set(begin_step(step + 1));
    sums.add_outer_product(at_k.back());
  }

  comment("Store the sums that lie inside C.");
  const int lanes = kernel.c_lanes;
  c.set_lanes(lanes);
  LET(c_start) = c_offset + group_z() * c_batch_stride;
  std::map<int, Val<u32>> columns;
  for (int j = 0; j < tiling.thread_n; j += lanes) {
    columns.emplace(j,
                    let(fmt::format("column{}", j), first_column + b_tiles.line(thread_column, j)));
  }
  for (int i = 0; i < tiling.thread_m; ++i) {
    const Val<u32> row = let(fmt::format("row{}", i), first_row + a_tiles.line(thread_row, i));
    IF (row < m) {
      const Val<u32> row_start = let(fmt::format("row{}_start", i), c_start + row * ldc);
      // All of a row's loads come before its stores, or each would wait for the store before it.
      std::map<int, Var<Vec<T>>> old;
      for (const auto& [j, column] : columns) {
        if (!kernel.reads_c) break;
        old.emplace(j, Var<Vec<T>>(fmt::format("old{}_{}", i, j), splat(T{0}, lanes)));
        IF (column < n) old.at(j) = c[(row_start + column) / lanes];
      }
      for (const auto& [j, column] : columns) {
        const Val<Vec<T>> product = alpha * sums.get(i, j, lanes);
        IF (column < n)
          c[(row_start + column) / lanes] =
              kernel.reads_c ? fma(beta, old.at(j), product) : product;
      }
    }
  }
}

template <Real T>
void scale(const ScaleKernel& kernel, Val<u32> m, Val<u32> n, Val<T> beta, InOut<T> c,
           Val<u32> c_offset, Val<u32> ldc, Val<u32> c_batch_stride) {
  describe(fmt::format(
      "C = {}. C is m x n and row-major.\nGroups: ceil(n / {}) x ceil(m / {}) x the batch size.",
      kernel.reads_c ? "beta C" : "0", ScaleKernel::columns, ScaleKernel::rows));
  group_size(ScaleKernel::columns, ScaleKernel::rows);
  LET(row) = group_y() * ScaleKernel::rows + thread_y();
  LET(column) = group_x() * ScaleKernel::columns + thread_x();
  IF (row < m && column < n) {
    LET(at) = c_offset + group_z() * c_batch_stride + row * ldc + column;
    c[at] = kernel.reads_c ? beta * c[at] : Val<T>(0);
  }
}

}  // namespace

std::shared_ptr<const ir::Kernel> TiledKernel::trace() const {
  return with_real(type, [&]<class T>(T) {
    return detail::trace(
        "gemm",
        {"m", "n", "k", "alpha", "beta", "a", "a_offset", "lda", "a_batch_stride", "b", "b_offset",
         "ldb", "b_batch_stride", "c", "c_offset", "ldc", "c_batch_stride"},
        std::function(gemm<T>), *this);
  });
}

std::shared_ptr<const ir::Kernel> ScaleKernel::trace() const {
  return with_real(type, [&]<class T>(T) {
    return detail::trace("scale", {"m", "n", "beta", "c", "c_offset", "ldc", "c_batch_stride"},
                         std::function(scale<T>), *this);
  });
}

}  // namespace isotach::kernels
