#include "base/dtype.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include <fmt/format.h>

namespace isotach {
namespace {

struct Traits {
  DType type;
  std::string_view name;
  std::uint32_t size;
};

constexpr std::array<Traits, 7> traits{{
    {DType::f16, "f16", 2},
    {DType::bf16, "bf16", 2},
    {DType::f32, "f32", 4},
    {DType::f64, "f64", 8},
    {DType::i32, "i32", 4},
    {DType::u32, "u32", 4},
    {DType::boolean, "bool", 1},
}};

constexpr std::array<std::string_view, 3> precision_names{"exact", "tf32", "split"};

constexpr unsigned f16_sign = 0x8000;
constexpr unsigned f16_infinity = 0x7C00;
constexpr unsigned f16_quiet_nan = 0x7E00;
constexpr int f16_fraction_bits = 10;
constexpr int f16_least_exponent = -14;

}  // namespace

std::string_view name_of(DType type) { return traits.at(static_cast<std::size_t>(type)).name; }

std::uint32_t size_of(DType type) { return traits.at(static_cast<std::size_t>(type)).size; }

DType parse_dtype(std::string_view name) {
  const auto* found = std::ranges::find(traits, name, &Traits::name);
  if (found == traits.end() || found->type == DType::boolean) {
    throw Error(ErrorKind::invalid_argument, fmt::format("unknown type '{}'", name),
                "the types are f16, bf16, f32, f64, i32 and u32");
  }
  return found->type;
}

std::string_view name_of(Precision precision) {
  return precision_names.at(static_cast<std::size_t>(precision));
}

Precision parse_precision(std::string_view name) {
  const auto* found = std::ranges::find(precision_names, name);
  if (found == precision_names.end()) {
    throw Error(ErrorKind::invalid_argument, fmt::format("unknown precision '{}'", name),
                "the precisions are exact, tf32 and split");
  }
  return static_cast<Precision>(found - precision_names.begin());
}

Scalar real_scalar(DType type, double value) {
  return with_real(type, [&]<class T>(T) { return Scalar::of(static_cast<T>(value)); });
}

double to_double(Scalar scalar) {
  switch (scalar.type) {
    case DType::f32: return scalar.as<f32>();
    case DType::f64: return scalar.as<f64>();
    case DType::i32: return scalar.as<i32>();
    case DType::u32:
    case DType::boolean: return scalar.as<u32>();
    default: internal_error("a scalar of a 16-bit type");
  }
}

float widen_f16(std::uint16_t bits) {
  const unsigned magnitude = bits & ~f16_sign;
  float value = std::numeric_limits<float>::quiet_NaN();
  if (magnitude == f16_infinity) {
    value = std::numeric_limits<float>::infinity();
  } else if (magnitude < f16_infinity) {
    // Subnormals and the first binade share one spacing; each binade after them doubles it.
    const unsigned binade = std::max(magnitude >> f16_fraction_bits, 1U) - 1;
    const unsigned steps = magnitude - (binade << f16_fraction_bits);
    value = std::ldexp(static_cast<float>(steps),
                       static_cast<int>(binade) + f16_least_exponent - f16_fraction_bits);
  }
  return (bits & f16_sign) != 0 ? -value : value;
}

std::uint16_t round_to_f16(float value) {
  const float magnitude = std::abs(value);
  unsigned bits = f16_infinity;
  if (std::isnan(value)) {
    bits = f16_quiet_nan;
  } else if (magnitude < 65536.0F) {
    // Rounding up carries into the exponent, and from the last binade into infinity.
    const int exponent = std::max(std::ilogb(magnitude), f16_least_exponent);
    const float steps = std::nearbyint(std::ldexp(magnitude, f16_fraction_bits - exponent));
    bits = (static_cast<unsigned>(exponent - f16_least_exponent) << f16_fraction_bits) +
           static_cast<unsigned>(steps);
  }
  return static_cast<std::uint16_t>(std::signbit(value) ? bits | f16_sign : bits);
}

f16::f16(float value) : bits(round_to_f16(value)) {}

f16::operator float() const { return widen_f16(bits); }

bf16::bf16(float value) {
  const auto whole = std::bit_cast<u32>(value);
  // A NaN whose payload is all in the lower half must not become an infinity.
  const u32 rounded = std::isnan(value) ? whole | 0x400000U : whole + 0x7FFFU + (whole >> 16U) % 2;
  bits = static_cast<std::uint16_t>(rounded >> 16U);
}

bf16::operator float() const { return std::bit_cast<float>(u32{bits} << 16U); }

}  // namespace isotach
