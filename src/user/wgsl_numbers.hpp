#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <isotach/dtype.hpp>

namespace isotach::user::wgsl {

/// WGSL's scalar types, with wgpu's 64-bit ones. Where two meet, the later is the result's.
enum class NumberType : std::uint8_t {
  abstract_int,
  abstract_float,
  i32,
  u32,
  i64,
  u64,
  f16,
  f32,
  f64,
  boolean,
};

/// Empty for the abstract types, which cannot be written.
std::string_view name_of(NumberType type);
std::optional<NumberType> number_type_named(std::string_view name);
/// The type that a literal's or a vector's suffix stands for.
std::optional<NumberType> number_type_suffixed(std::string_view suffix);
std::uint32_t size_of(NumberType type);
std::optional<DType> dtype_of(NumberType type);
bool is_integer(NumberType type);
/// What an abstract type becomes in an override.
NumberType concrete(NumberType type);

/// A double holds every number that matters here, so integers end at 2^53.
struct Number {
  NumberType type = NumberType::abstract_int;
  double value = 0;

  /// Whether its type can hold its value, rounding a fraction's digits aside.
  bool fits() const;
};

/// Nothing if `text` is not a literal, or is one that its type cannot hold.
std::optional<Number> parse_literal(std::string_view text);

}  // namespace isotach::user::wgsl
