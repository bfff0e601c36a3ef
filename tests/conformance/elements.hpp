#pragma once

#include <bit>
#include <cstring>
#include <limits>
#include <type_traits>
#include <vector>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <isotach/dtype.hpp>

#include "base/arithmetic.hpp"
#include "base/hash.hpp"

// What the tests fill arrays with, and how they compare them.
namespace isotach::test {

template <class T>
concept Float = Real<T> || Half<T>;

template <Float T>
auto bits_of(T value) {
  if constexpr (Half<T>) {
    return value.bits;
  } else {
    return std::bit_cast<std::conditional_t<sizeof(T) == 4, u32, u64>>(value);
  }
}

/// What to compute with in place of T.
template <Float T>
using Wide = std::conditional_t<Half<T>, f32, T>;

/// For elements that must be neither used nor written. It spoils any sum that it enters, and as it
/// is a signalling NaN, any arithmetic on it changes its bits.
template <Float T>
inline constexpr T poison = std::numeric_limits<T>::signaling_NaN();
template <>
inline constexpr f16 poison<f16> = std::bit_cast<f16>(std::uint16_t{0x7D00});
template <>
inline constexpr bf16 poison<bf16> = std::bit_cast<bf16>(std::uint16_t{0x7FA0});

/// Integers from -4 to 4 with no pattern. Their sums are exact in any order, and unlike ones they
/// show a swapped index.
template <Float T>
std::vector<T> small_integers(u64 count, u64 seed) {
  std::vector<T> values(count);
  u64 state = mix(seed);
  for (T& value : values) value = static_cast<T>(static_cast<Wide<T>>(mix(++state) % 9) - 4);
  return values;
}

/// Whether all elements are equal. Zeros of either sign are, and NaNs with the same bits.
template <Float T>
testing::AssertionResult same_elements(const std::vector<T>& actual, const std::vector<T>& wanted) {
  if (actual.size() != wanted.size()) {
    return testing::AssertionFailure() << actual.size() << " elements, not " << wanted.size();
  }
  // Tests are not optimised, and this spares most of them the loop.
  if (actual.empty() || std::memcmp(actual.data(), wanted.data(), actual.size() * sizeof(T)) == 0) {
    return testing::AssertionSuccess();
  }
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (bits_of(actual[i]) == bits_of(wanted[i])) continue;
    const auto is = static_cast<Wide<T>>(actual[i]);
    const auto should_be = static_cast<Wide<T>>(wanted[i]);
    if (is == should_be) continue;
    return testing::AssertionFailure()
           << fmt::format("element {} of {} is {} ({:#x}), not {} ({:#x})", i, actual.size(), is,
                          bits_of(actual[i]), should_be, bits_of(wanted[i]));
  }
  return testing::AssertionSuccess();
}

}  // namespace isotach::test
