#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <vector>

#include <isotach/dtype.hpp>

#include "base/hash.hpp"

namespace isotach {

/// An endless array of values spread evenly over [-1, 1), using every bit of T's precision.
/// Any element can be had at any time, so a check needs no copy of a kernel's inputs.
template <class T>
class RandomValues {
 public:
  explicit RandomValues(std::uint64_t seed) : start_(mix(seed)) {}

  T operator[](std::uint64_t index) const {
    constexpr int digits = std::numeric_limits<T>::digits;
    constexpr T step = T{1} / static_cast<T>(std::uint64_t{1} << digits);
    const auto bits = static_cast<std::int64_t>(mix(start_ + index * 0x9E3779B97F4A7C15U));
    return static_cast<T>(bits >> (63 - digits)) * step;
  }

 private:
  std::uint64_t start_;
};

/// Rounding to 16 bits is slow, so these are picked from a table of rounded values.
template <Half T>
class RandomValues<T> {
 public:
  explicit RandomValues(std::uint64_t seed) : start_(mix(seed)) {}

  T operator[](std::uint64_t index) const {
    return table_[mix(start_ + index * 0x9E3779B97F4A7C15U) % table_size];
  }

 private:
  static constexpr std::size_t table_size = 8192;

  /// One value from each equal part of (0, 1), and its negative, so that the mean is 0.
  static const T* table() {
    static const std::vector<T> values = [] {
      const RandomValues<f32> jitter(0);
      std::vector<T> all;
      for (std::size_t i = 1; i < table_size; i += 2) {
        const f32 value = (static_cast<f32>(i) + jitter[i]) / table_size;
        all.insert(all.end(), {T(value), T(-value)});
      }
      return all;
    }();
    return values.data();
  }

  std::uint64_t start_;
  const T* table_ = table();
};

/// As a cast to the type that T's sums are kept in, but inline, for loops over whole operands.
template <class T>
auto widened(T value) {
  if constexpr (std::same_as<T, bf16>) {
    return std::bit_cast<f32>(u32{value.bits} << 16U);
  } else if constexpr (std::same_as<T, f16>) {
    const u32 bits = value.bits;
    if ((bits & 0x7C00U) == 0x7C00U) return static_cast<f32>(value);
    return std::bit_cast<f32>((bits & 0x8000U) << 16U | (bits & 0x7FFFU) << 13U) * 0x1p112F;
  } else {
    return value;
  }
}

/// The largest relative error of one rounding to T.
template <Real T>
inline constexpr double unit_roundoff = std::numeric_limits<T>::epsilon() / 2;

}  // namespace isotach
