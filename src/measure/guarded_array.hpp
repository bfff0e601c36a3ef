#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/view.hpp"

namespace isotach {

/// An operand under test, between two zones of poison. Poison is a NaN, so a stray read spoils the
/// result, and a stray write shows in the zone. For integers it is a value that data seldom has.
class GuardedArray {
 public:
  static constexpr u64 guard_bytes = 4 * kib;  ///< In each zone.

  /// Only allocates, so that a problem that is too large is refused before any work is done.
  /// Arrays with different marks differ in their poison, so a copy from zone to zone shows too.
  GuardedArray(std::shared_ptr<Context> context, DType type, u64 size, std::size_t mark = 0,
               Buffer::Purpose purpose = Buffer::Purpose::general);

  Context& context() const { return buffer_->context(); }
  Operand operand() const { return {buffer_.get(), guard_bytes}; }
  View view(int rank, Strided layout) const;

  /// Each of these five renews the zones too.
  void fill_random(u64 seed);
  void fill(std::span<const std::byte> elements);
  void fill_with(std::span<const std::byte> element);
  void poison();
  void copy_from(const GuardedArray& other) { buffer_->copy_from(*other.buffer_); }

  template <Real T>
  void read(u64 first, std::span<T> elements) const {
    buffer_->read(guard_bytes + first * sizeof(T), std::as_writable_bytes(elements));
  }

  void read_all(std::span<std::byte> elements) const { buffer_->read(guard_bytes, elements); }

  /// The bytes of one poisoned element.
  std::span<const std::byte> poison_element() const { return poison_; }

  /// Changes them, for whatever is poisoned from now on.
  void set_poison(std::span<const std::byte> element) {
    poison_.assign(element.begin(), element.end());
  }

  /// Says where a zone was written, if one was.
  std::optional<std::string> check_zones() const;

 private:
  void repeat(std::span<const std::byte> element, u64 offset, u64 bytes);
  void poison_zones();

  DType type_;
  u64 size_;
  std::vector<std::byte> poison_;
  std::shared_ptr<Buffer> buffer_;
};

/// How many elements the host handles at a time when it fills or checks an array.
inline constexpr u64 host_chunk = u64{1} << 22U;

}  // namespace isotach
