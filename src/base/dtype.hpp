#pragma once

#include <cstdint>
#include <string_view>

#include <isotach/detail/scalar.hpp>
#include <isotach/dtype.hpp>
#include <isotach/precision.hpp>

#include "base/error.hpp"

namespace isotach {

using detail::Scalar;

std::string_view name_of(DType type);
std::uint32_t size_of(DType type);
DType parse_dtype(std::string_view name);

std::string_view name_of(Precision precision);
Precision parse_precision(std::string_view name);

constexpr bool is_half(DType type) { return type == DType::f16 || type == DType::bf16; }
constexpr bool is_real(DType type) { return type == DType::f32 || type == DType::f64; }
constexpr bool is_integer(DType type) { return type == DType::i32 || type == DType::u32; }

/// Calls `function` with a zero of the C++ type that `type` names: f32 or f64.
template <class Function>
decltype(auto) with_real(DType type, Function&& function) {
  ensure(is_real(type), "expected f32 or f64");
  return type == DType::f32 ? function(f32{}) : function(f64{});
}

/// The same for any floating-point type.
template <class Function>
decltype(auto) with_float(DType type, Function&& function) {
  if (!is_half(type)) return with_real(type, function);
  return type == DType::f16 ? function(f16{}) : function(bf16{});
}

/// The type that sums of `type` are kept in.
constexpr DType sum_type_of(DType type) { return is_half(type) ? DType::f32 : type; }

/// `value` rounded to f32 or f64.
Scalar real_scalar(DType type, double value);

/// Any scalar's value. A double holds all of them exactly.
double to_double(Scalar scalar);

/// IEEE 754 binary16 to binary32, which is exact, and back, rounding to nearest even.
float widen_f16(std::uint16_t bits);
std::uint16_t round_to_f16(float value);

}  // namespace isotach
