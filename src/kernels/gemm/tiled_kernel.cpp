#include "kernels/gemm/tiled_kernel.hpp"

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

template <Real T>
void gemm(const TiledKernel& kernel) {
  const Tiling& tiling = kernel.tiling;
  describe_gemm(kernel, "", tiling.block_m, tiling.block_n);
  const GemmArguments<T> given(kernel.form, kernel.a, kernel.b, kernel.c_lanes);
  const Val<u32>& m = given.m;
  const Val<u32>& n = given.n;
  const Val<u32>& k = given.work.k;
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
                        kernel.a, {given.a, given.work.a_offset, m, first_row});
  TileLoader<T> b_tiles("b", {tiling.block_n, tiling.thread_n, tiling.block_k, tiling.threads()},
                        kernel.b, {given.b, given.work.b_offset, n, first_column});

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
  const MatrixArgument<T>& c = given.c;
  LET(c_start) = given.c_offset();
  std::map<int, Val<u32>> columns;
  for (int j = 0; j < tiling.thread_n; j += lanes) {
    columns.emplace(j,
                    let(fmt::format("column{}", j), first_column + b_tiles.line(thread_column, j)));
  }
  for (int i = 0; i < tiling.thread_m; ++i) {
    const Val<u32> row = let(fmt::format("row{}", i), first_row + a_tiles.line(thread_row, i));
    IF (row < m) {
      const Val<u32> row_start =
          let(fmt::format("row{}_start", i), c_start + row * c.leading_dimension);
      // All of a row's loads come before its stores, or each would wait for the store before it.
      std::map<int, Var<Vec<T>>> old;
      for (const auto& [j, column] : columns) {
        if (!kernel.form.reads_c) break;
        old.emplace(j, Var<Vec<T>>(fmt::format("old{}_{}", i, j), splat(T{0}, lanes)));
        IF (column < n) old.at(j) = c[(row_start + column) / lanes];
      }
      for (const auto& [j, column] : columns) {
        const Val<Vec<T>> product = given.alpha * sums.get(i, j, lanes);
        IF (column < n)
          c[(row_start + column) / lanes] =
              kernel.form.reads_c ? fma(given.beta, old.at(j), product) : product;
      }
    }
  }
}

}  // namespace

std::shared_ptr<const ir::Kernel> TiledKernel::trace() const {
  return detail::record_kernel(
      "gemm", [&] { with_real(sum_type_of(form.type), [&]<class T>(T) { gemm<T>(*this); }); });
}

}  // namespace isotach::kernels
