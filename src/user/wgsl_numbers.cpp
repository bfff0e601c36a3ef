#include "user/wgsl_numbers.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

namespace isotach::user::wgsl {
namespace {

struct Traits {
  std::string_view name;
  std::string_view suffix;
  std::uint32_t size;
  std::optional<DType> dtype;
  double least;
  double most;
};

constexpr double exact = 0x1p53 - 1;
constexpr double most_f32 = std::numeric_limits<float>::max();
constexpr double most_f64 = std::numeric_limits<double>::max();

// In the order of NumberType.
constexpr std::array<Traits, 10> table{{
    {"", "", 0, std::nullopt, -exact, exact},
    {"", "", 0, std::nullopt, -most_f64, most_f64},
    {"i32", "i", 4, DType::i32, -0x1p31, 0x1p31 - 1},
    {"u32", "u", 4, DType::u32, 0, 0x1p32 - 1},
    {"i64", "li", 8, std::nullopt, -exact, exact},
    {"u64", "lu", 8, std::nullopt, 0, exact},
    {"f16", "h", 2, DType::f16, -65504, 65504},
    {"f32", "f", 4, DType::f32, -most_f32, most_f32},
    {"f64", "lf", 8, DType::f64, -most_f64, most_f64},
    {"bool", "", 4, std::nullopt, 0, 1},
}};

const Traits& traits_of(NumberType type) { return table[static_cast<std::size_t>(type)]; }

std::optional<NumberType> type_with(std::string_view Traits::* field, std::string_view text) {
  const auto found = std::ranges::find(table, text, field);
  if (text.empty() || found == table.end()) return std::nullopt;
  return static_cast<NumberType>(found - table.begin());
}

}  // namespace

std::string_view name_of(NumberType type) { return traits_of(type).name; }
std::uint32_t size_of(NumberType type) { return traits_of(type).size; }
std::optional<DType> dtype_of(NumberType type) { return traits_of(type).dtype; }

std::optional<NumberType> number_type_named(std::string_view name) {
  return type_with(&Traits::name, name);
}

std::optional<NumberType> number_type_suffixed(std::string_view suffix) {
  return type_with(&Traits::suffix, suffix);
}

bool is_integer(NumberType type) {
  return type != NumberType::abstract_float && type <= NumberType::u64;
}

NumberType concrete(NumberType type) {
  if (type == NumberType::abstract_int) return NumberType::i32;
  return type == NumberType::abstract_float ? NumberType::f32 : type;
}

bool Number::fits() const {
  const bool must_be_whole = is_integer(type) || type == NumberType::boolean;
  return value >= traits_of(type).least && value <= traits_of(type).most &&
         (!must_be_whole || value == std::trunc(value));
}

std::optional<Number> parse_literal(std::string_view text) {
  if (text == "true" || text == "false")
    return Number{NumberType::boolean, text == "true" ? 1.0 : 0.0};
  if (text.find_first_of(".0123456789") != 0) return std::nullopt;
  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  if (is_hex) text.remove_prefix(2);

  Number number;
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), number.value,
                      is_hex ? std::chars_format::hex : std::chars_format::general);
  if (error != std::errc{}) return std::nullopt;
  const std::string_view digits = text.substr(0, static_cast<std::size_t>(end - text.data()));
  if (digits.find_first_of(is_hex ? ".pP" : ".eE") != std::string_view::npos)
    number.type = NumberType::abstract_float;
  if (digits.size() != text.size()) {
    const auto type = number_type_suffixed(text.substr(digits.size()));
    if (!type) return std::nullopt;
    number.type = *type;
  }
  return number.fits() ? std::optional(number) : std::nullopt;
}

}  // namespace isotach::user::wgsl
