#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include "base/error.hpp"

namespace isotach {

using u64 = std::uint64_t;

inline constexpr u64 kib = 1024;
inline constexpr u64 mib = 1024 * kib;
inline constexpr u64 gib = 1024 * mib;

template <std::integral T>
constexpr T ceil_div(T value, std::type_identity_t<T> divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

template <std::integral T>
constexpr T round_up(T value, std::type_identity_t<T> multiple) {
  return ceil_div(value, multiple) * multiple;
}

template <std::integral T>
constexpr T round_down(T value, std::type_identity_t<T> multiple) {
  return value - value % multiple;
}

/// Sizes come from users, so sums and products of them stick at this value instead of wrapping.
/// It is more than any device or file holds, and fails the comparison that follows.
inline constexpr u64 overflowed = std::numeric_limits<u64>::max();

constexpr u64 saturating_add(u64 a, u64 b) { return a > overflowed - b ? overflowed : a + b; }

constexpr u64 saturating_multiply(u64 a, u64 b) {
  return b != 0 && a > overflowed / b ? overflowed : a * b;
}

/// A conversion that earlier checks have shown to be lossless.
template <std::integral To, std::integral From>
To narrow(From value, std::source_location where = std::source_location::current()) {
  ensure(std::in_range<To>(value), "an integer does not fit its type", where);
  return static_cast<To>(value);
}

}  // namespace isotach
