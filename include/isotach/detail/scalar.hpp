#pragma once

#include <bit>
#include <cstdint>

#include <isotach/dtype.hpp>

namespace isotach::detail {

/// One number whose type is known only at run time: a literal, or a kernel's argument.
struct Scalar {
  DType type = DType::u32;
  std::uint64_t bits = 0;

  template <class T>
  static constexpr Scalar of(T value) {
    if constexpr (sizeof(T) == 8) {
      return {dtype_of<T>, std::bit_cast<std::uint64_t>(value)};
    } else if constexpr (sizeof(T) == 4) {
      return {dtype_of<T>, std::bit_cast<std::uint32_t>(value)};
    } else {
      return {dtype_of<T>, value ? 1U : 0U};
    }
  }

  template <Number T>
  constexpr T as() const {
    if constexpr (sizeof(T) == 8) {
      return std::bit_cast<T>(bits);
    } else {
      return std::bit_cast<T>(static_cast<std::uint32_t>(bits));
    }
  }
};

}  // namespace isotach::detail
