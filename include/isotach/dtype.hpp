#pragma once

#include <concepts>
#include <cstdint>

#include <isotach/half.hpp>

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

/// What kernels compute with.
template <class T>
concept Number = Real<T> || Integer<T>;

template <class T>
concept Half = std::same_as<T, f16> || std::same_as<T, bf16>;

/// What arrays hold.
template <class T>
concept Storable = Number<T> || Half<T>;

template <class T>
  requires Storable<T> || std::same_as<T, bool>
inline constexpr DType dtype_of = std::same_as<T, f16>    ? DType::f16
                                  : std::same_as<T, bf16> ? DType::bf16
                                  : std::same_as<T, f32>  ? DType::f32
                                  : std::same_as<T, f64>  ? DType::f64
                                  : std::same_as<T, i32>  ? DType::i32
                                  : std::same_as<T, u32>  ? DType::u32
                                                          : DType::boolean;

}  // namespace isotach
