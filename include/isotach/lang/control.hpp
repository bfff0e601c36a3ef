#pragma once

#include <string_view>

#include <isotach/lang/value.hpp>

namespace isotach::detail {

/// A block of device code, as a range that a C++ `for` goes through exactly once.
///
/// With `for` in place of `if`, a stray `else` is a syntax error, and a `break` or `return` shows
/// as a range that was left before its end.
template <class Item>
class Block {
 public:
  class Iterator {
   public:
    explicit Iterator(Block& block) : block_(&block) {}
    const Item& operator*() const { return block_->item_; }
    void operator++() { block_->reached_end_ = true; }
    bool operator!=(const Iterator& /*end*/) const { return !block_->reached_end_; }

   private:
    Block* block_;
  };

  explicit Block(const Item& item) : item_(item) {}
  Block(const Block&) = delete;
  Block(Block&&) = delete;
  Block& operator=(const Block&) = delete;
  Block& operator=(Block&&) = delete;
  ~Block() { close_block(reached_end_); }

  Iterator begin() { return Iterator(*this); }
  Iterator end() { return Iterator(*this); }

 private:
  Item item_;
  bool reached_end_ = false;
};

}  // namespace isotach::detail

// What the macros IF, ELSE and FOR stand for: `for (auto k : loop("k", 0, n)) { ... }`.
namespace isotach::lang {

inline detail::Block<bool> when(const Val<bool>& condition) {
  detail::open_branch(condition.id());
  return detail::Block<bool>(true);
}

/// Must come straight after the block of a `when`, or of an `otherwise` that holds only a `when`.
inline detail::Block<bool> otherwise() {
  detail::open_otherwise();
  return detail::Block<bool>(false);
}

/// Counts from `begin` while below `end`. The three bounds are evaluated once.
inline detail::Block<Val<u32>> loop(std::string_view index, const Val<u32>& begin,
                                    const Val<u32>& end, const Val<u32>& step = 1,
                                    Unroll unroll = Unroll::automatic) {
  return detail::Block<Val<u32>>(
      Val<u32>(detail::open_loop(index, begin.id(), end.id(), step.id(), unroll)));
}

}  // namespace isotach::lang
