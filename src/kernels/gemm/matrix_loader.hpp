#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include <isotach/lang.hpp>

#include "kernels/gemm/arguments.hpp"
#include "kernels/gemm/matrix_kernel.hpp"

namespace isotach::kernels {

using Chunks = lang::Shared<lang::Vec<u32, 4>>;

/// Brings tiles of A or B from global memory, through registers, into shared memory, as bits.
///
/// An operand has lines (the rows of A, the columns of B), each k long. No load is guarded: each is
/// only held to the matrix's last word. What comes from past the lines' edge reaches only sums that
/// are never stored, and only the first tile can be short of k.
class ChunkLoader {
  template <class X>
  using Val = lang::Val<X>;
  using Words = lang::Vec<u32>;

 public:
  /// All in elements.
  struct Operand {
    const MatrixArgument<f32>& data;  ///< Declared as vectors of `words_per_load` u32.
    Val<u32> offset;
    Val<u32> lines;
    Val<u32> depth;
    Val<u32> first_line;  ///< Of this group's tiles.
  };

  static int words_per_load(Storage storage) { return std::max(storage.lanes / 2, 1); }

  ChunkLoader(std::string name, TileLayout layout, int threads, Storage storage,
              const Operand& operand)
      : name_(std::move(name)),
        layout_(layout),
        storage_(storage),
        rows_at_once_(threads / layout.width),
        buffer_(operand.data.buffer),
        stride_(lang::let(name_ + "_stride", operand.data.leading_dimension / storage.lanes)),
        row_(lang::let(name_ + "_row", first_row())),
        column_(lang::let(name_ + "_column", lang::thread_x() % layout.width)),
        origin_(lang::let(name_ + "_origin", origin(operand))),
        last_(lang::let(name_ + "_last", last_element(operand) / (2 * words_per_load(storage)))),
        is_odd_(name_ + "_is_odd", is_shifted() ? origin_ % 2 : Val<u32>(0)) {}

  /// Loads the first tile into registers. Only `depth` of its k exist; the rest become zeros.
  void fetch_first(const Val<u32>& depth) {
    for (int row = 0; row < layout_.rows; row += rows_at_once_) {
      const Val<u32> at = lang::let(name_ + "_at", index(origin_, row));
      for (int part = 0; part < loads_per_chunk(); ++part) {
        staged_.emplace_back(fmt::format("{}_next{}", name_, staged_.size()),
                             within(depth, row, part, load(at + part)));
      }
    }
  }

  /// Loads the tile that starts at `k0`: either a whole one, or one past the end and of no use.
  void fetch(const Val<u32>& k0) {
    const Val<u32> start = lang::let(
        name_ + "_start", origin_ + (storage_.along_k ? k0 / storage_.lanes : k0 * stride_));
    if (is_shifted()) is_odd_ = start % 2;
    auto staged = staged_.begin();
    for (int row = 0; row < layout_.rows; row += rows_at_once_) {
      const Val<u32> at = lang::let(name_ + "_at", index(start, row));
      for (int part = 0; part < loads_per_chunk(); ++part) *staged++ = load(at + part);
    }
  }

  /// Moves what was fetched to the tile that starts at `first`.
  void stash(const Chunks& shared, const Val<u32>& first) const {
    const Val<u32> to = lang::let(name_ + "_to", first + row_ * layout_.stride() + column_);
    for (int nth = 0; nth < layout_.rows / rows_at_once_; ++nth) {
      shared(to + nth * rows_at_once_ * layout_.stride()) = staged_chunk(nth);
    }
  }

 private:
  /// A chunk that may start in the middle of a word is cut from the five words around it. A
  /// thread's rows are an even number apart, so all of its chunks start alike.
  bool is_shifted() const { return storage_.lanes == 1; }
  int loads_per_chunk() const { return is_shifted() ? 5 : chunk / storage_.lanes; }

  /// Eight threads store at once. Where that is several rows, they take rows `width` apart, whose
  /// padding then puts them side by side in the banks.
  Val<u32> first_row() const {
    const Val<u32> nth = lang::thread_x() / layout_.width;
    if (layout_.width >= 8 || rows_at_once_ % 8 != 0) return nth;
    const int together = 8 / layout_.width;
    return nth / 8 * 8 + nth % together * layout_.width + nth % 8 / together;
  }

  /// Of this thread's first chunk where k is 0, in units of the storage's lanes.
  Val<u32> origin(const Operand& operand) const {
    const int lanes = storage_.lanes;
    const Val<u32> start = operand.offset / lanes + column_ * (chunk / lanes);
    return storage_.along_k ? start + (operand.first_line + row_) * stride_
                            : start + operand.first_line / lanes + row_ * stride_;
  }

  Val<u32> last_element(const Operand& operand) const {
    const Val<u32>& rows = storage_.along_k ? operand.lines : operand.depth;
    const Val<u32>& columns = storage_.along_k ? operand.depth : operand.lines;
    return operand.offset + (rows - 1) * operand.data.leading_dimension + columns - 1;
  }

  Val<u32> index(const Val<u32>& start, int row) const {
    return is_shifted() ? start / 2 + row / 2 * stride_ : start + row * stride_;
  }

  Val<Words> load(const Val<u32>& at) const {
    return Val<Words>(detail::record_load(buffer_, {min(at, last_).id()}));
  }

  /// `words`, a part of a chunk of the first tile, with zeros where k is `depth` or more.
  Val<Words> within(const Val<u32>& depth, int row, int part, const Val<Words>& words) const {
    if (!storage_.along_k) return select(row_ + row < depth, words, 0U);
    const Val<u32> k = column_ * chunk + part * 2 * words_per_load(storage_);
    if (!is_shifted()) return select(k < depth, words, 0U);
    const Val<u32> end = depth + is_odd_;
    return lang::splat(select(k + 1 < end, words[0], select(k < end, words[0] & 0xFFFFU, 0U)), 1);
  }

  Val<lang::Vec<u32, 4>> staged_chunk(int nth) const {
    const Val<Words> words = storage_.lanes == chunk
                                 ? Val<Words>(staged_.at(static_cast<std::size_t>(nth)))
                                 : lang::pack(4, [&](int which) { return word(nth, which); });
    return Val<lang::Vec<u32, 4>>(words.id());
  }

  Val<u32> word(int nth, int which) const {
    const auto fetched = [&](int at) {
      const int words = words_per_load(storage_);
      const int part = nth * loads_per_chunk() + at / words;
      return staged_.at(static_cast<std::size_t>(part))[at % words];
    };
    const Val<u32> low = fetched(which);
    if (!is_shifted()) return low;
    return select(is_odd_ != 0U, (low >> 16U) | (fetched(which + 1) << 16U), low);
  }

  std::string name_;
  TileLayout layout_;
  Storage storage_;
  int rows_at_once_;
  detail::MemoryId buffer_;
  Val<u32> stride_;  ///< The leading dimension, in units of the storage's lanes.
  Val<u32> row_;     ///< Of this thread's first chunk in the tile.
  Val<u32> column_;
  Val<u32> origin_;
  Val<u32> last_;          ///< The last load that holds a part of the matrix.
  lang::Var<u32> is_odd_;  ///< 1 if the staged chunks start in the middle of a word.
  std::vector<lang::Var<Words>> staged_;
};

}  // namespace isotach::kernels
