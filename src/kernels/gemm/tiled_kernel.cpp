#include "kernels/gemm/tiled_kernel.hpp"

#include <functional>
#include <vector>

#include <fmt/format.h>

#include <isotach/detail/trace.hpp>
#include <isotach/lang/macros.hpp>

#include "kernels/gemm/tile_loader.hpp"

namespace isotach::kernels {
namespace {

using namespace lang;

/// What one thread multiplies at one k: its rows of A and its columns of B.
template <Real T>
struct Fragments {
  std::vector<Val<Vec<T, quad>>> a;
  std::vector<Val<Vec<T, quad>>> b;
};

/// A thread's part of C, as named vectors. A private array would land in memory under WebGPU.
template <Real T>
class Sums {
 public:
  Sums(int rows, int columns, int lanes) : rows_(rows), lanes_(lanes), per_row_(columns / lanes) {
    for (int i = 0; i < rows * per_row_; ++i) {
      sums_.emplace_back(fmt::format("c{}_{}", i / per_row_, i % per_row_), splat(T{0}, lanes));
    }
  }

  void add_outer_product(const Fragments<T>& fragments) {
    for (int row = 0; row < rows_; ++row) {
      const Val<T> a = fragments.a[static_cast<std::size_t>(row / quad)][row % quad];
      for (int step = 0; step < per_row_; ++step) {
        // Back and forth, so that each product shares an operand with the one before.
        const int j = row % 2 == 0 ? step : per_row_ - 1 - step;
        const auto b = pack(lanes_, [&](int l) {
          const int col = j * lanes_ + l;
          return fragments.b[static_cast<std::size_t>(col / quad)][col % quad];
        });
        auto& sum = sums_[static_cast<std::size_t>(row * per_row_ + j)];
        sum = fma(a, b, sum);
      }
    }
  }

  /// `lanes` neighbouring sums of one row.
  Val<Vec<T>> get(int row, int column, int lanes) const {
    if (lanes == lanes_) return sums_[static_cast<std::size_t>(row * per_row_ + column / lanes_)];
    return pack(lanes, [&](int l) {
      return sums_[static_cast<std::size_t>(row * per_row_ + (column + l) / lanes_)]
                  [(column + l) % lanes_];
    });
  }

 private:
  int rows_;
  int lanes_;
  int per_row_;
  std::vector<Var<Vec<T>>> sums_;
};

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
  LET(thread_row) = warp / warp_columns * 4 + (tiling.zorder ? lane / 16 * 2 + lane % 2 : lane / 8);
  LET(thread_column) = warp % warp_columns * 8 + (tiling.zorder ? lane / 2 % 8 : lane % 8);
  LET(first_row) = group_y() * tiling.block_m;
  LET(first_column) = group_x() * tiling.block_n;

  comment("What this thread carries of each tile. Lines past the edge repeat the last one.");
  TileLoader<T> a_tiles("a", {tiling.block_m, tiling.thread_m, tiling.block_k, tiling.threads()},
                        kernel.a, {a, a_offset + group_z() * a_batch_stride, lda, m, first_row});
  TileLoader<T> b_tiles("b", {tiling.block_n, tiling.thread_n, tiling.block_k, tiling.threads()},
                        kernel.b, {b, b_offset + group_z() * b_batch_stride, ldb, n, first_column});
  const auto stash = [&](const Val<u32>& stage) {
    a_tiles.stash(stage);
    b_tiles.stash(stage);
    barrier();
  };
  const auto fragments = [&](const Val<u32>& stage, int p) {
    return Fragments<T>{a_tiles.fragments(stage, p, thread_row),
                        b_tiles.fragments(stage, p, thread_column)};
  };

  comment("The first tile takes the remainder of k, so that all the others are whole.");
  LET(last_step) = (k - 1) / tiling.block_k;
  LET(first_depth) = k - last_step * tiling.block_k;
  a_tiles.fetch_first(first_depth);
  b_tiles.fetch_first(first_depth);
  stash(0);

  Sums<T> sums(tiling.thread_m, tiling.thread_n, tiling.scalar_fma ? 1 : quad);
  std::vector<Var<Vec<T, quad>>> ahead_a, ahead_b;
  if (tiling.prefetch) {
    const Fragments<T> f = fragments(0, 0);
    for (const auto& v : f.a) ahead_a.emplace_back("a_ahead", v);
    for (const auto& v : f.b) ahead_b.emplace_back("b_ahead", v);
  }
  FOR (step, 0, last_step + 1) {
    LET(stage) = step % 2;
    IF (step < last_step) {
      comment("The next tiles travel while these are multiplied.");
      LET(k0) = first_depth + step * tiling.block_k;
      a_tiles.fetch(k0);
      b_tiles.fetch(k0);
    }
    if (tiling.prefetch) {
      std::vector<Fragments<T>> f(1);
      for (const auto& v : ahead_a) f[0].a.push_back(let("a_now", v));
      for (const auto& v : ahead_b) f[0].b.push_back(let("b_now", v));
      for (int p = 0; p < tiling.block_k; ++p) {
        if (p + 1 < tiling.block_k) {
          f.push_back(fragments(stage, p + 1));
        } else {
          stash(1 - stage);
          const Fragments<T> next = fragments(1 - stage, 0);
          for (std::size_t i = 0; i < ahead_a.size(); ++i) ahead_a[i] = next.a[i];
          for (std::size_t i = 0; i < ahead_b.size(); ++i) ahead_b[i] = next.b[i];
        }
        sums.add_outer_product(f[static_cast<std::size_t>(p)]);
      }
    } else {
      for (int p = 0; p < tiling.block_k; ++p) sums.add_outer_product(fragments(stage, p));
      stash(1 - stage);
    }
  }

  comment("Store the sums that lie inside C.");
  const int lanes = kernel.c_lanes;
  c.set_lanes(lanes);
  std::vector<Val<u32>> columns;
  for (int j = 0; j < tiling.thread_n; j += lanes) {
    columns.push_back(let(fmt::format("column{}", j),
                          first_column + b_tiles.line(thread_column, j / quad, j % quad)));
  }
  LET(c_start) = c_offset + group_z() * c_batch_stride;
  for (int i = 0; i < tiling.thread_m; ++i) {
    const Val<u32> row =
        let(fmt::format("row{}", i), first_row + a_tiles.line(thread_row, i / quad, i % quad));
    IF (row < m) {
      const Val<u32> row_start = let(fmt::format("row{}_start", i), c_start + row * ldc);
      for (int j = 0; j < tiling.thread_n; j += lanes) {
        const Val<u32>& column = columns[static_cast<std::size_t>(j / lanes)];
        IF (column < n) {
          const Val<u32> at = (row_start + column) / lanes;
          const Val<Vec<T>> product = alpha * sums.get(i, j, lanes);
          c[at] = kernel.reads_c ? fma(beta, c[at], product) : product;
        }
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
