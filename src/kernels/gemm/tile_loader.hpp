#pragma once

#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <isotach/lang.hpp>

#include "kernels/gemm/arguments.hpp"
#include "kernels/gemm/tiling.hpp"

namespace isotach::kernels {

/// Brings tiles of A or B from global memory, through registers, into shared memory.
///
/// It treats the two alike: an operand has lines (the rows of A, the columns of B), each k long.
/// Whichever way it is stored, its tile is kept as quads of four lines at one k, so that a thread
/// gets four lines with one load. There are two stages: one is read while the other is filled.
///
/// A line past the edge repeats the last one. Its sums are never stored, and the loop needs no
/// guard.
template <Real T>
class TileLoader {
  template <class X>
  using Val = lang::Val<X>;

 public:
  using Quad = lang::Vec<T, quad>;

  struct Geometry {
    int lines;         ///< In a tile.
    int thread_lines;  ///< Multiplied by one thread.
    int depth;         ///< A tile's extent along k.
    int threads;
  };

  /// All in elements.
  struct Operand {
    MatrixArgument<T> data;
    Val<u32> offset;
    Val<u32> lines;
    Val<u32> first_line;  ///< Of this group's tiles.
  };

  TileLoader(std::string name, Geometry geometry, Storage storage, const Operand& operand)
      : name_(std::move(name)),
        geometry_(geometry),
        storage_(storage),
        data_(operand.data),
        // Each index has a dimension of its own, so that WebGPU's clamp on one is shared by the
        // whole unrolled loop. The padding keeps threads that differ only in k out of one bank.
        tile_(name_ + "_tile", {2, geometry.thread_lines / quad, geometry.depth, readers()},
              lang::Padding{1}),
        stride_(lang::let(name_ + "_stride", data_.leading_dimension / storage.lanes)) {
    const Val<u32> start = lang::let(name_ + "_start", operand.offset / storage.lanes);
    if (storage.along_k) {
      deal_along_k(operand, start);
    } else {
      deal_across_lines(operand, start);
    }
  }

  /// Which of the tile's lines is the `nth` that `reader` multiplies.
  Val<u32> line(const Val<u32>& reader, int nth) const {
    return line_in_quad(reader + nth / quad * readers(), nth % quad);
  }

  /// Loads the first tile into registers. Only `depth` of its k exist; the rest become zeros.
  void fetch_first(const Val<u32>& depth) {
    for (Share& share : shares_) {
      const Val<u32> at = lang::let(name_ + "_at", k_offset(min(share.k, depth - k_lanes())));
      const Val<bool> exists = lang::let(name_ + "_exists", share.k < depth);
      for (const Val<u32>& origin : share.origins) {
        share.staged.push_back(data_.variable(fmt::format("{}_next{}", name_, staged_count_++),
                                              select(exists, data_[origin + at], T{0})));
      }
    }
  }

  /// Loads the whole tile that starts at `k0` into registers.
  void fetch(const Val<u32>& k0) {
    for (Share& share : shares_) fetch(share, k0 + share.k);
  }

  /// The same, but `k0` may be past the operand's `depth`, in which case the tile is of no use.
  void fetch_clamped(const Val<u32>& k0, const Val<u32>& depth) {
    for (Share& share : shares_) fetch(share, min(k0 + share.k, depth - k_lanes()));
  }

  /// Moves what was fetched into shared memory, transposing it if it came along k.
  void stash(const Val<u32>& stage) const {
    for (const Share& share : shares_) {
      for (int i = 0; i < k_lanes(); ++i) {
        tile_(stage, share.fragment, share.k + i, share.reader) = staged_quad(share, i);
      }
    }
  }

  /// The quads at `k` that `reader`, a row or column of the group's threads, multiplies.
  std::vector<Val<Quad>> fragments(const Val<u32>& stage, int k, const Val<u32>& reader) const {
    std::vector<Val<Quad>> quads;
    for (int i = 0; i < geometry_.thread_lines / quad; ++i) {
      quads.push_back(lang::let(fmt::format("{}{}_k{}", name_, i, k), tile_(stage, i, k, reader)));
    }
    return quads;
  }

 private:
  /// A part of each tile that this thread carries: one quad, at `k_lanes()` values of k.
  struct Share {
    Val<u32> fragment;  ///< The quad is `reader`'s `fragment`-th.
    Val<u32> reader;
    Val<u32> k;
    std::vector<Val<u32>> origins{};  ///< Where each load's line has k = 0.
    std::vector<lang::Var<lang::Vec<T>>> staged{};
  };

  int readers() const { return geometry_.lines / geometry_.thread_lines; }
  int quads() const { return geometry_.lines / quad; }
  int k_lanes() const { return storage_.along_k ? storage_.lanes : 1; }

  Val<u32> line_in_quad(const Val<u32>& quad_index, int lane) const {
    return storage_.is_spread() ? quad_index + lane * quads() : quad_index * quad + lane;
  }

  Val<u32> k_offset(const Val<u32>& k) const {
    return storage_.along_k ? k / storage_.lanes : k * stride_;
  }

  void fetch(Share& share, const Val<u32>& k) {
    const Val<u32> at = lang::let(name_ + "_at", k_offset(k));
    for (std::size_t i = 0; i < share.origins.size(); ++i) {
      share.staged[i] = data_[share.origins[i] + at];
    }
  }

  // Neighbouring threads take neighbouring k, and so neighbouring addresses.
  void deal_along_k(const Operand& operand, const Val<u32>& start) {
    const int per_quad = geometry_.depth / storage_.lanes;
    const Val<u32> k = lang::let(name_ + "_k", lang::thread_x() % per_quad * storage_.lanes);
    const Val<u32> first_quad = lang::let(name_ + "_quad", lang::thread_x() / per_quad);
    for (int skip = 0; skip < quads(); skip += geometry_.threads / per_quad) {
      const Val<u32> quad_index = first_quad + skip;
      Share& share = shares_.emplace_back(share_of(quad_index, k));
      for (int lane = 0; lane < quad; ++lane) {
        const Val<u32> row =
            min(operand.first_line + line_in_quad(quad_index, lane), operand.lines - 1);
        share.origins.push_back(lang::let(name_ + "_line", start + row * stride_));
      }
    }
  }

  // Neighbouring threads take neighbouring quads.
  void deal_across_lines(const Operand& operand, const Val<u32>& start) {
    const Val<u32> quad_index = lang::let(name_ + "_quad", lang::thread_x() % quads());
    const Val<u32> first_k = lang::let(name_ + "_k", lang::thread_x() / quads());
    Share first = share_of(quad_index, first_k);
    for (int lane = 0; lane < quad; lane += storage_.lanes) {
      const Val<u32> row =
          min(operand.first_line + line_in_quad(quad_index, lane), operand.lines - storage_.lanes);
      first.origins.push_back(lang::let(name_ + "_line", start + row / storage_.lanes));
    }
    for (int skip = 0; skip < geometry_.depth; skip += geometry_.threads / quads()) {
      shares_.push_back({first.fragment, first.reader, first_k + skip, first.origins});
    }
  }

  Share share_of(const Val<u32>& quad_index, const Val<u32>& k) const {
    return {lang::let(name_ + "_fragment", quad_index / readers()),
            lang::let(name_ + "_reader", quad_index % readers()), k};
  }

  static Val<Quad> staged_quad(const Share& share, int k_lane) {
    const auto& staged = share.staged;
    if (staged.size() == quad) {
      return pack(staged[0][k_lane], staged[1][k_lane], staged[2][k_lane], staged[3][k_lane]);
    }
    const Val<lang::Vec<T>> whole = staged.front();
    return pack(whole[0], whole[1], whole[2], whole[3]);
  }

  std::string name_;
  Geometry geometry_;
  Storage storage_;
  MatrixArgument<T> data_;
  lang::Shared<Quad> tile_;
  Val<u32> stride_;  ///< The leading dimension, in loads.
  std::vector<Share> shares_;
  int staged_count_ = 0;
};

}  // namespace isotach::kernels
