#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string_view>

#include "expr/syntax.hpp"
#include "expr/value.hpp"

// Python's numbers, except that integers have 64 bits and reals are finite: beyond is an error.
namespace isotach::expr {

/// An int, or a bool, which Python counts as one.
inline std::optional<std::int64_t> as_integer(const Value& value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value.data)) return *integer;
  if (const auto* truth = std::get_if<bool>(&value.data)) return *truth ? 1 : 0;
  return std::nullopt;
}

/// Any number.
inline std::optional<double> as_real(const Value& value) {
  if (const auto* real = std::get_if<double>(&value.data)) return *real;
  if (const auto integer = as_integer(value)) return static_cast<double>(*integer);
  return std::nullopt;
}

/// Drops the fraction.
std::int64_t truncate(double real);

/// One of Python's literals, which has no sign. Nothing if it is not one, or is out of range.
std::optional<Value> parse_number(std::string_view text);

/// Nothing if the operator does not apply to these types.
std::optional<Value> calculate(Operator op, const Value& a, const Value& b);

/// Exact, even between an int and a float. Unordered unless both are numbers.
std::partial_ordering compare_numbers(const Value& a, const Value& b);

}  // namespace isotach::expr
