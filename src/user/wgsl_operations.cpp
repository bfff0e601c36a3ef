#include "user/wgsl_operations.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace isotach::user::wgsl {
namespace {

constexpr double undefined = std::numeric_limits<double>::quiet_NaN();

Number truth(bool holds) { return {NumberType::boolean, holds ? 1.0 : 0.0}; }

/// In two's complement. A fraction has no bits here, and naga refuses to take them.
std::uint64_t bits_of(Number number) {
  return static_cast<std::uint64_t>(
      static_cast<std::int64_t>(std::clamp(number.value, -0x1p62, 0x1p62)));
}

Number from_bits(NumberType type, std::uint64_t bits) {
  if (type == NumberType::u32) return {type, static_cast<double>(static_cast<std::uint32_t>(bits))};
  if (type == NumberType::i32) return {type, static_cast<double>(static_cast<std::int32_t>(bits))};
  return {type, static_cast<double>(static_cast<std::int64_t>(bits))};
}

Number rounded(NumberType type, double value) {
  const Number number{type, is_integer(type) ? std::trunc(value) : value};
  if (type != NumberType::f32 || !number.fits()) return number;
  return {type, static_cast<float>(value)};
}

std::optional<Number> unary(std::string_view operation, Number a) {
  const auto real = [&](double value) {
    return rounded(std::max(a.type, NumberType::abstract_float), value);
  };
  const auto word = static_cast<std::uint32_t>(bits_of(a));
  const auto counted = [&](int count) { return Number{a.type, static_cast<double>(count)}; };
  if (operation == "-") return Number{a.type, -a.value};
  if (operation == "!") return truth(a.value == 0);
  if (operation == "~") return from_bits(a.type, ~bits_of(a));
  if (operation == "abs") return Number{a.type, std::abs(a.value)};
  if (operation == "ceil") return real(std::ceil(a.value));
  if (operation == "floor") return real(std::floor(a.value));
  if (operation == "round") return real(std::nearbyint(a.value));
  if (operation == "trunc") return real(std::trunc(a.value));
  if (operation == "sqrt") return real(std::sqrt(a.value));
  if (operation == "exp2") return real(std::exp2(a.value));
  if (operation == "log2") return real(std::log2(a.value));
  if (operation == "countOneBits") return counted(std::popcount(word));
  if (operation == "countLeadingZeros") return counted(std::countl_zero(word));
  if (operation == "countTrailingZeros") return counted(std::countr_zero(word));
  if (operation == "firstLeadingBit" && a.value > 0) return counted(31 - std::countl_zero(word));
  return std::nullopt;
}

std::optional<Number> comparison(std::string_view operation, double a, double b) {
  if (operation == "==") return truth(a == b);
  if (operation == "!=") return truth(a != b);
  if (operation == "<") return truth(a < b);
  if (operation == "<=") return truth(a <= b);
  if (operation == ">") return truth(a > b);
  if (operation == ">=") return truth(a >= b);
  return std::nullopt;
}

Number shifted(Number a, double by, bool to_left) {
  if (by < 0 || by >= 64) return {a.type, undefined};
  const double factor = std::exp2(by);
  return {a.type, to_left ? a.value * factor : std::floor(a.value / factor)};
}

std::optional<Number> binary(std::string_view operation, Number a, Number b) {
  const NumberType type = std::max(a.type, b.type);
  if (operation == "+") return rounded(type, a.value + b.value);
  if (operation == "-") return rounded(type, a.value - b.value);
  if (operation == "*") return rounded(type, a.value * b.value);
  if (operation == "/") return rounded(type, b.value == 0 ? undefined : a.value / b.value);
  if (operation == "%") return rounded(type, std::fmod(a.value, b.value));
  if (operation == "<<" || operation == ">>") return shifted(a, b.value, operation == "<<");
  if (operation == "&" || operation == "&&") return from_bits(type, bits_of(a) & bits_of(b));
  if (operation == "|" || operation == "||") return from_bits(type, bits_of(a) | bits_of(b));
  if (operation == "^") return from_bits(type, bits_of(a) ^ bits_of(b));
  if (operation == "min") return Number{type, std::min(a.value, b.value)};
  if (operation == "max") return Number{type, std::max(a.value, b.value)};
  if (operation == "pow")
    return rounded(std::max(type, NumberType::abstract_float), std::pow(a.value, b.value));
  return comparison(operation, a.value, b.value);
}

std::optional<Number> ternary(std::string_view operation, Number a, Number b, Number c) {
  const NumberType type = std::max(a.type, b.type);
  if (operation == "select") return Number{type, c.value != 0 ? b.value : a.value};
  if (operation == "clamp")
    return Number{std::max(type, c.type), std::min(std::max(a.value, b.value), c.value)};
  return std::nullopt;
}

}  // namespace

std::optional<Number> compute(std::string_view operation, std::span<const Number> operands) {
  switch (operands.size()) {
    case 1: return unary(operation, operands[0]);
    case 2: return binary(operation, operands[0], operands[1]);
    case 3: return ternary(operation, operands[0], operands[1], operands[2]);
    default: return std::nullopt;
  }
}

Number convert(Number number, NumberType type) {
  if (type == NumberType::boolean) return truth(number.value != 0);
  const bool keeps_bits =
      is_integer(type) && is_integer(number.type) && number.type != NumberType::abstract_int;
  return keeps_bits ? from_bits(type, bits_of(number)) : rounded(type, number.value);
}

}  // namespace isotach::user::wgsl
