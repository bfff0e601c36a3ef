#pragma once

#include <cstdint>
#include <limits>

#include <isotach/dtype.hpp>

#include "base/hash.hpp"

namespace isotach {

/// An endless array of values spread evenly over [-1, 1), using every bit of T's precision.
/// Any element can be had at any time, so a check needs no copy of a kernel's inputs.
template <Real T>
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

/// The largest relative error of one rounding to T.
template <Real T>
inline constexpr double unit_roundoff = std::numeric_limits<T>::epsilon() / 2;

}  // namespace isotach
