#include "expr/numbers.hpp"

#include <cctype>
#include <cmath>
#include <limits>
#include <string>

#include "base/text.hpp"
#include "expr/limits.hpp"

namespace isotach::expr {
namespace {

using i64 = std::int64_t;

constexpr double two_to_63 = 0x1p63;

[[noreturn]] void overflow() { refuse("an integer overflows 64 bits", "use smaller numbers"); }

void check_divisor(bool is_zero) {
  if (is_zero) refuse("division by zero", "test the divisor first, as in `y != 0 and x % y == 0`");
}

Value finite(double real) {
  if (!std::isfinite(real)) refuse("a float overflows", "use smaller numbers");
  return {real};
}

i64 add(i64 a, i64 b) {
  i64 sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) overflow();
  return sum;
}

i64 subtract(i64 a, i64 b) {
  i64 difference = 0;
  if (__builtin_sub_overflow(a, b, &difference)) overflow();
  return difference;
}

i64 multiply(i64 a, i64 b) {
  i64 product = 0;
  if (__builtin_mul_overflow(a, b, &product)) overflow();
  return product;
}

/// The remainder has the divisor's sign.
i64 modulo(i64 a, i64 b) {
  check_divisor(b == 0);
  const i64 rest = b == -1 ? 0 : a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

double modulo(double a, double b) {
  check_divisor(b == 0);
  const double rest = std::fmod(a, b);
  if (rest == 0) return std::copysign(0.0, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

i64 floor_divide(i64 a, i64 b) {
  check_divisor(b == 0);
  if (b == -1) return subtract(0, a);
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

/// Not floor(a / b), which rounds first: 1 // 0.1 is 9.
double floor_divide(double a, double b) {
  check_divisor(b == 0);
  const double rest = std::fmod(a, b);
  const double nearly = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
  if (nearly == 0) return std::copysign(0.0, a / b);
  const double below = std::floor(nearly);
  return nearly - below > 0.5 ? below + 1 : below;
}

i64 power(i64 base, i64 exponent) {
  i64 result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result = multiply(result, base);
    if (exponent > 1) base = multiply(base, base);
  }
  return result;
}

double power(double base, double exponent) {
  check_divisor(base == 0 && exponent < 0);
  if (base < 0 && exponent != std::floor(exponent))
    refuse("a fractional power of a negative number is complex");
  return std::pow(base, exponent);
}

i64 shift(Operator op, i64 a, i64 places) {
  if (places < 0) refuse("a shift count is negative");
  if (op == Operator::shift_right) return a >> std::min<i64>(places, 63);
  if (a == 0) return 0;
  if (places > 63 || (a << places) >> places != a) overflow();
  return a << places;
}

std::optional<Value> on_reals(Operator op, double a, double b) {
  switch (op) {
    case Operator::add: return finite(a + b);
    case Operator::subtract: return finite(a - b);
    case Operator::multiply: return finite(a * b);
    case Operator::divide: check_divisor(b == 0); return finite(a / b);
    case Operator::floor_divide: return finite(floor_divide(a, b));
    case Operator::modulo: return finite(modulo(a, b));
    case Operator::power: return finite(power(a, b));
    default: return std::nullopt;
  }
}

/// Nothing where the result is a float.
std::optional<i64> on_integers(Operator op, i64 a, i64 b) {
  switch (op) {
    case Operator::add: return add(a, b);
    case Operator::subtract: return subtract(a, b);
    case Operator::multiply: return multiply(a, b);
    case Operator::floor_divide: return floor_divide(a, b);
    case Operator::modulo: return modulo(a, b);
    case Operator::power: return b < 0 ? std::nullopt : std::optional(power(a, b));
    case Operator::shift_left:
    case Operator::shift_right: return shift(op, a, b);
    case Operator::bit_and: return a & b;
    case Operator::bit_or: return a | b;
    case Operator::bit_xor: return a ^ b;
    default: return std::nullopt;
  }
}

bool keeps_bools(Operator op, const Value& a, const Value& b) {
  return (op == Operator::bit_and || op == Operator::bit_or || op == Operator::bit_xor) &&
         std::holds_alternative<bool>(a.data) && std::holds_alternative<bool>(b.data);
}

std::partial_ordering compare_exactly(i64 integer, double real) {
  const auto rounded = static_cast<double>(integer);
  if (rounded != real) return rounded <=> real;
  return real >= two_to_63 ? std::partial_ordering::less : integer <=> static_cast<i64>(real);
}

template <class T, class... Base>
std::optional<Value> read_whole(std::string_view digits, Base... base) {
  const std::optional<T> number = parse_whole<T>(digits, base...);
  if (!number || digits.starts_with('-')) return std::nullopt;
  return Value{*number};
}

int base_of(std::string_view text) {
  if (text.size() < 2 || text[0] != '0') return 10;
  switch (text[1]) {
    case 'x':
    case 'X': return 16;
    case 'o':
    case 'O': return 8;
    case 'b':
    case 'B': return 2;
    default: return 10;
  }
}

/// Python allows one between two digits, and after a base's prefix.
std::optional<std::string> without_underscores(std::string_view text, int base) {
  const auto is_digit = [&](std::size_t at) {
    if (at >= text.size()) return false;
    const auto c = static_cast<unsigned char>(text[at]);
    return (base == 16 ? std::isxdigit(c) : std::isdigit(c)) != 0;
  };
  std::string digits;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '_')
      digits += text[at];
    else if (!is_digit(at + 1) || (!is_digit(at - 1) && (base == 10 || at != 2)))
      return std::nullopt;
  }
  return digits;
}

}  // namespace

std::int64_t truncate(double real) {
  if (real >= -two_to_63 && real < two_to_63) return static_cast<i64>(real);
  overflow();
}

std::optional<Value> parse_number(std::string_view text) {
  if (text.find_first_of("0123456789.") != 0) return std::nullopt;
  const int base = base_of(text);
  const auto digits = without_underscores(text, base);
  if (!digits) return std::nullopt;
  if (base != 10) return read_whole<i64>(std::string_view(*digits).substr(2), base);
  if (digits->find_first_of(".eE") != std::string::npos) return read_whole<double>(*digits);
  // 010 is eight in C and an error in Python.
  if (digits->starts_with('0') && digits->find_first_not_of('0') != std::string::npos)
    return std::nullopt;
  return read_whole<i64>(*digits, base);
}

std::optional<Value> calculate(Operator op, const Value& a, const Value& b) {
  if (const auto i = as_integer(a), j = as_integer(b); i && j) {
    if (const auto result = on_integers(op, *i, *j))
      return keeps_bools(op, a, b) ? Value{*result != 0} : Value{*result};
  }
  if (const auto x = as_real(a), y = as_real(b); x && y) return on_reals(op, *x, *y);
  return std::nullopt;
}

std::partial_ordering compare_numbers(const Value& a, const Value& b) {
  const auto i = as_integer(a);
  const auto j = as_integer(b);
  if (i && j) return *i <=> *j;
  const auto x = as_real(a);
  const auto y = as_real(b);
  if (!x || !y) return std::partial_ordering::unordered;
  if (i) return compare_exactly(*i, *y);
  if (j) return 0 <=> compare_exactly(*j, *x);
  return *x <=> *y;
}

}  // namespace isotach::expr
