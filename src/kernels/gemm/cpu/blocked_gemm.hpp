#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "kernels/gemm/cpu/operands.hpp"
#include "kernels/gemm/cpu/schedule.hpp"
#include "kernels/gemm/cpu/team.hpp"

namespace isotach::kernels::cpu {

/// GEMM blocked for the caches as Goto and van de Geijn describe: a panel of B is packed for the
/// shared cache and a block of A for each core's L2, and a sliver of the panel meets the whole
/// block while it is near. Packing widens 16-bit types.
template <class In, class Out>
class BlockedGemm {
 public:
  BlockedGemm(const RowMajorGemm& problem, const Schedule& schedule)
      : problem_(problem), schedule_(schedule) {}

  void operator()(const RoutineCall& call) const {
    Team::run(schedule_.threads, [&](const Team& team) {
      alignas(cache_line) std::array<std::byte, stack_bytes> stack;
      const Buffers buffers = schedule_.is_on_stack()
                                  ? buffers_in(stack.data(), 0, 1)
                                  : buffers_in(call.buffers[3], team.member(), schedule_.threads);
      multiply_pieces(call, buffers, team);
    });
  }

 private:
  using Sum = SumOf<In>;
  using Product = Operands<In, Out>;

  struct Buffers {
    Rows<Sum> block;
    Sum* panel;
    Rows<Sum> sums;
  };

  /// The part of a piece's sums that one panel gives.
  struct Pass {
    Product piece;
    Extent extent;
    u64 k0;
    u64 depth;
  };

  Buffers buffers_in(void* memory, u64 thread, u64 threads) const {
    const auto at = [&](u64 bytes) { return static_cast<Sum*>(memory) + bytes / sizeof(Sum); };
    const u64 panel = threads * schedule_.block_bytes +
                      (schedule_.is_shared ? 0 : thread) * schedule_.piece_bytes();
    return {{at(thread * schedule_.block_bytes), schedule_.block_pitch},
            at(panel),
            {at(panel + schedule_.panel_bytes), schedule_.piece.columns}};
  }

  void multiply_pieces(const RoutineCall& call, const Buffers& buffers, const Team& team) const {
    const Extent piece = schedule_.piece;
    const u64 down = ceil_div(problem_.m(), piece.rows);
    const u64 across = ceil_div(problem_.n(), piece.columns);
    const Team between_pieces = schedule_.is_shared ? Team() : team;
    const Team within_piece = schedule_.is_shared ? team : Team();
    between_pieces.share_out(problem_.batch() * down * across, [&](u64 index) {
      const u64 row = index / across % down * piece.rows;
      const u64 column = index % across * piece.columns;
      Pass pass{Product::of(problem_, call, index / across / down).from(row, column),
                {std::min(piece.rows, problem_.m() - row),
                 std::min(piece.columns, problem_.n() - column)},
                0,
                0};
      for (; pass.k0 < problem_.k(); pass.k0 += pass.depth) {
        pass.depth = std::min(schedule_.depth, problem_.k() - pass.k0);
        pack_panel(pass, buffers.panel, within_piece);
        within_piece.rewind();
        within_piece.wait();
        multiply_panel(pass, buffers, within_piece);
        within_piece.wait();
      }
    });
  }

  void pack(const Matrix<const In>& from, Extent extent, Rows<Sum> to) const {
    if (from.is_transposed) return in_->transpose(from.stored, {extent.columns, extent.rows}, to);
    in_->copy(from.stored, extent, to);
  }

  // Each thread reads along B's memory, in few enough places for the processor to fetch ahead.
  void pack_panel(const Pass& pass, Sum* panel, const Team& team) const {
    const Matrix<const In> b = pass.piece.b.from(pass.k0, 0);
    const u64 width = in_->tile.columns;
    const u64 all_slivers = ceil_div(pass.extent.columns, width);
    const Range slivers = b.is_transposed ? team.share(all_slivers) : Range{0, all_slivers};
    const Range rows = b.is_transposed ? Range{0, pass.depth} : team.share(pass.depth);
    const u64 strip = b.is_transposed ? pass.depth : 16;
    for (u64 p = rows.begin; p < rows.end; p += strip) {
      for (u64 j = slivers.begin * width; j < slivers.end * width; j += width) {
        const Extent extent{std::min(strip, rows.end - p),
                            std::min(width, pass.extent.columns - j)};
        Sum* const to = panel + j * pass.depth + p * width;
        // Spare lanes are never stored, but subnormal garbage in them would be slow.
        if (b.is_transposed && extent.columns % in_->lanes != 0)
          std::fill_n(to, extent.rows * width, Sum{0});
        pack(b.from(p, j), extent, {to, width});
      }
    }
  }

  Rows<const Sum> block_of(const Matrix<const In>& a, Extent extent, Rows<Sum> buffer) const {
    if constexpr (Real<In>) {
      if (schedule_.block_pitch == 0) return a.stored;
    }
    pack(a, extent, buffer);
    return buffer.as_const();
  }

  // An item of work is a block of A with a sliver of B. Most of a thread's have the same block.
  void multiply_panel(const Pass& pass, const Buffers& buffers, const Team& team) const {
    const Extent tile = in_->tile;
    const u64 slivers = ceil_div(pass.extent.columns, tile.columns);
    const u64 sliver_size = tile.columns * pass.depth;
    const u64 fetched_per_tile = pass.depth / steps_per_fetch * cache_line / sizeof(Sum);
    Range held;
    Rows<const Sum> block;
    team.share_out(ceil_div(pass.extent.rows, schedule_.block_rows) * slivers, [&](u64 item) {
      if (const u64 row = item / slivers * schedule_.block_rows;
          row < held.begin || row >= held.end) {
        held = {row, std::min(row + schedule_.block_rows, pass.extent.rows)};
        block =
            block_of(pass.piece.a.from(row, pass.k0), {held.end - row, pass.depth}, buffers.block);
      }
      const u64 sliver = item % slivers;
      const u64 column = sliver * tile.columns;
      const Sum* const next = buffers.panel + (sliver + 1) % slivers * sliver_size;
      TileProduct<Sum> product{.extent = {0, std::min(tile.columns, pass.extent.columns - column)},
                               .depth = pass.depth,
                               .b = buffers.panel + sliver * sliver_size};
      for (u64 row = held.begin, fetched = 0; row < held.end; row += tile.rows) {
        product.extent.rows = std::min(tile.rows, held.end - row);
        product.a = block.from(row - held.begin, 0);
        product.upcoming = fetched < sliver_size ? next + fetched : product.b;
        fetched += fetched_per_tile;
        multiply_tile(pass, product, buffers.sums, row, column);
      }
    });
  }

  /// Gives `product` a place for its sums, and sees them into C.
  void multiply_tile(const Pass& pass, TileProduct<Sum>& product, Rows<Sum> sums, u64 row,
                     u64 column) const {
    const Rows<Out> c = pass.piece.c.from(row, column);
    Scaling<Sum> scaling = pass.piece.scaling;
    if constexpr (Real<Out>) {
      if (pass.k0 != 0) scaling.beta = 1;
      if ((product.extent.columns & (in_->lanes - 1)) == 0) {
        product.c = c;
        product.scaling = scaling;
        return in_->multiply(product);
      }
    }
    // C is too narrow for sums, or ends within a vector.
    alignas(cache_line) std::array<Sum, most_tile_elements> tile;
    const bool is_kept = schedule_.sums_bytes != 0;
    product.c = is_kept ? sums.from(row, column) : Rows<Sum>{tile.data(), in_->tile.columns};
    product.scaling = {.alpha = 1, .beta = is_kept && pass.k0 != 0 ? Sum{1} : Sum{0}};
    in_->multiply(product);
    if (!is_kept || pass.k0 + pass.depth == problem_.k())
      out_->finish(product.c.as_const(), product.extent, scaling, c);
  }

  RowMajorGemm problem_;
  Schedule schedule_;
  const MicroKernels<In>* in_ = &micro_kernels<In>();
  const MicroKernels<Out>* out_ = &micro_kernels<Out>();
};

}  // namespace isotach::kernels::cpu
