#pragma once

#include <concepts>
#include <cstdint>

namespace isotach {

enum class DType : std::uint8_t { f16, bf16, f32, f64, i32, u32, boolean };

using f32 = float;
using f64 = double;
using i32 = std::int32_t;
using u32 = std::uint32_t;

template <class T>
concept Real = std::same_as<T, f32> || std::same_as<T, f64>;

template <class T>
concept Integer = std::same_as<T, i32> || std::same_as<T, u32>;

/// What arrays hold and kernels compute with.
template <class T>
concept Number = Real<T> || Integer<T>;

template <class T>
  requires Number<T> || std::same_as<T, bool>
inline constexpr DType dtype_of = std::same_as<T, f32>   ? DType::f32
                                  : std::same_as<T, f64> ? DType::f64
                                  : std::same_as<T, i32> ? DType::i32
                                  : std::same_as<T, u32> ? DType::u32
                                                         : DType::boolean;

}  // namespace isotach
