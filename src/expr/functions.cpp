#include "expr/functions.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "base/arithmetic.hpp"
#include "base/text.hpp"
#include "expr/numbers.hpp"
#include "expr/operators.hpp"
#include "expr/tokens.hpp"

namespace isotach::expr {
namespace {

using i64 = std::int64_t;
using List = Value::List;

i64 integer_argument(const Value& value) {
  if (const auto integer = as_integer(value)) return *integer;
  refuse(fmt::format("a function that takes int is given {}", type_name(value)));
}

double real_argument(const Value& value) {
  if (const auto real = as_real(value)) return *real;
  refuse(fmt::format("a function that takes a number is given {}", type_name(value)));
}

/// The first of the least or of the greatest.
template <Operator beats>
Value extreme(Arguments arguments, Budget& budget) {
  const Value* best = nullptr;
  const auto consider = [&](const Value& value) {
    budget.spend(1);
    if (best == nullptr || holds(beats, value, *best, budget)) best = &value;
  };
  List storage;
  if (arguments.size() == 1)
    for (const Value& element : elements_of(*arguments[0], storage, budget)) consider(element);
  else
    for (const Value* argument : arguments) consider(*argument);
  if (best == nullptr) refuse("an empty list has no min or max");
  return budget.copy(*best);
}

Value absolute(Arguments arguments, Budget&) {
  const bool is_negative = std::signbit(real_argument(*arguments[0]));
  return apply_unary(is_negative ? Operator::subtract : Operator::add, *arguments[0]);
}

Value length(Arguments arguments, Budget& budget) {
  List storage;
  return {narrow<i64>(elements_of(*arguments[0], storage, budget).size())};
}

Value sum(Arguments arguments, Budget& budget) {
  Value total = arguments.size() == 2 ? budget.copy(*arguments[1]) : Value{i64{0}};
  if (std::holds_alternative<std::string>(total.data)) refuse("`sum` does not join strings");
  List storage;
  for (const Value& element : elements_of(*arguments[0], storage, budget)) {
    budget.spend(1);
    total = apply_binary(Operator::add, total, element, budget);
  }
  return total;
}

Value range(Arguments arguments, Budget& budget) {
  const i64 start = arguments.size() == 1 ? 0 : integer_argument(*arguments[0]);
  const i64 stop = integer_argument(*arguments[arguments.size() == 1 ? 0 : 1]);
  const i64 step = arguments.size() == 3 ? integer_argument(*arguments[2]) : 1;
  if (step == 0) refuse("a range's step is zero");
  List elements;
  for (i64 at = start; step > 0 ? at < stop : at > stop;) {
    check_length(elements.size() + 1);
    budget.spend(1);
    elements.push_back({at});
    if (__builtin_add_overflow(at, step, &at)) break;
  }
  return {std::move(elements), Value::Sequence::range};
}

Value to_list(Arguments arguments, Budget& budget) {
  budget.spend_on(*arguments[0]);
  List storage;
  return {elements_of(*arguments[0], storage, budget)};
}

/// The number that a string spells in decimal.
Value number_in(const std::string& text, Budget& budget) {
  budget.spend(text.size());
  Value number = parse_word(trim(text));
  if (!as_real(number) || text.find_first_of("xXoObB") != std::string::npos)
    refuse(fmt::format("'{:.40}' is not a decimal number", text));
  return number;
}

Value to_float(Arguments arguments, Budget& budget) {
  const auto* text = std::get_if<std::string>(&arguments[0]->data);
  return {text == nullptr ? real_argument(*arguments[0]) : real_argument(number_in(*text, budget))};
}

/// Integers pass untouched, since a double cannot hold them all.
Value to_whole(const Value& number, double (*rounding)(double)) {
  if (const auto integer = as_integer(number)) return {*integer};
  return {truncate(rounding(real_argument(number)))};
}

Value to_int(Arguments arguments, Budget& budget) {
  if (const auto* text = std::get_if<std::string>(&arguments[0]->data))
    return {integer_argument(number_in(*text, budget))};
  return to_whole(*arguments[0], [](double x) { return std::trunc(x); });
}

Value round_up(Arguments arguments, Budget&) {
  return to_whole(*arguments[0], [](double x) { return std::ceil(x); });
}

Value round_down(Arguments arguments, Budget&) {
  return to_whole(*arguments[0], [](double x) { return std::floor(x); });
}

/// Ties go to the even neighbour.
Value round_to_nearest(Arguments arguments, Budget& budget) {
  const Value& number = *arguments[0];
  if (arguments.size() == 1) return to_whole(number, [](double x) { return std::nearbyint(x); });
  const i64 places = integer_argument(*arguments[1]);
  if (places < 0) refuse_construct("`round` to a negative number of places");
  if (const auto integer = as_integer(number)) return {*integer};
  // Printing rounds the exact binary value, as Python does: round(2.675, 2) is 2.67.
  constexpr i64 all_places = 340;
  const i64 printed = std::clamp<i64>(places, 0, all_places);
  const std::string text = fmt::format("{:.{}f}e0", real_argument(number), printed);
  return number_in(text, budget);
}

Value power(Arguments arguments, Budget& budget) {
  return apply_binary(Operator::power, *arguments[0], *arguments[1], budget);
}

constexpr auto functions = std::to_array<Function>({
    {"abs", 1, 1, absolute},
    {"ceil", 1, 1, round_up},
    {"float", 1, 1, to_float},
    {"floor", 1, 1, round_down},
    {"int", 1, 1, to_int},
    {"len", 1, 1, length},
    {"list", 1, 1, to_list},
    {"math.ceil", 1, 1, round_up},
    {"math.floor", 1, 1, round_down},
    {"max", 1, max_elements, extreme<Operator::greater>},
    {"min", 1, max_elements, extreme<Operator::less>},
    {"pow", 2, 2, power},
    {"range", 1, 3, range},
    {"round", 1, 2, round_to_nearest},
    {"sum", 1, 2, sum},
});

}  // namespace

const Function* find_function(std::string_view name) {
  const auto found = std::ranges::find(functions, name, &Function::name);
  return found == functions.end() ? nullptr : &*found;
}

}  // namespace isotach::expr
