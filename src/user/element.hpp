#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <span>
#include <vector>

#include "base/arithmetic.hpp"
#include "base/dtype.hpp"

// The numbers in users' arrays, as bytes. A double holds those of every type exactly.
namespace isotach::user {

static_assert(std::endian::native == std::endian::little,
              "devices and raw files are little-endian");

struct Half {
  explicit Half(double value = 0) : bits(round_to_f16(static_cast<float>(value))) {}
  explicit operator double() const { return double{widen_f16(bits)}; }

  std::uint16_t bits;
};

/// The upper half of an f32.
struct BrainHalf {
  explicit BrainHalf(double value = 0) {
    const auto wide = std::bit_cast<u32>(static_cast<float>(value));
    const u32 to_nearest_even = 0x7FFFU + ((wide >> 16U) & 1U);
    if (!std::isnan(value)) bits = static_cast<std::uint16_t>((wide + to_nearest_even) >> 16U);
  }
  explicit operator double() const { return double{std::bit_cast<float>(u32{bits} << 16U)}; }

  std::uint16_t bits = 0x7FC0;
};

/// Calls `function` with a zero of the C++ type that `type` names.
template <class Function>
decltype(auto) with_element(DType type, const Function& function) {
  switch (type) {
    case DType::f16: return function(Half{});
    case DType::bf16: return function(BrainHalf{});
    case DType::i32: return function(i32{});
    case DType::u32: return function(u32{});
    default: return with_real(type, function);
  }
}

template <class T>
double element_at(std::span<const std::byte> bytes, u64 index) {
  std::array<std::byte, sizeof(T)> element{};
  std::memcpy(element.data(), &bytes[index * sizeof(T)], sizeof(T));
  return static_cast<double>(std::bit_cast<T>(element));
}

inline double element_at(DType type, std::span<const std::byte> bytes, u64 index) {
  return with_element(type, [&]<class T>(T) { return element_at<T>(bytes, index); });
}

/// `count` elements, each `value_at(index)` rounded to `type`, which it must fit.
template <class ValueAt>
std::vector<std::byte> make_elements(DType type, u64 count, const ValueAt& value_at) {
  std::vector<std::byte> bytes(count * size_of(type));
  with_element(type, [&]<class T>(T) {
#ifdef _OPENMP
#pragma omp parallel for if (count > mib)
#endif
    for (u64 i = 0; i < count; ++i) {
      const auto element = static_cast<T>(value_at(i));
      std::memcpy(&bytes[i * sizeof(T)], &element, sizeof(T));
    }
  });
  return bytes;
}

/// The nearest number of `type` to `value`, which must fit it.
double rounded_to(DType type, double value);

/// Whether an integer type holds `value` exactly, or a real one without overflowing.
bool fits(DType type, double value);

}  // namespace isotach::user
