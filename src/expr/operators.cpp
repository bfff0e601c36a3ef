#include "expr/operators.hpp"

#include <algorithm>
#include <compare>

#include <fmt/format.h>

#include "base/arithmetic.hpp"
#include "expr/numbers.hpp"
#include "expr/tokens.hpp"

namespace isotach::expr {
namespace {

using List = Value::List;

[[noreturn]] void mismatch(Operator op, const Value& a, const Value& b) {
  refuse(fmt::format("`{}` does not apply to {} and {}", spelling(op), type_name(a), type_name(b)));
}

template <class T>
bool both_are(const Value& a, const Value& b) {
  return std::holds_alternative<T>(a.data) && std::holds_alternative<T>(b.data) &&
         a.sequence == b.sequence;
}

bool is_range(const Value& value) { return value.sequence == Value::Sequence::range; }

bool equal(const Value& a, const Value& b) {
  if (both_are<List>(a, b))
    return std::ranges::equal(std::get<List>(a.data), std::get<List>(b.data), equal);
  return both_are<std::string>(a, b) ? a == b : std::is_eq(compare_numbers(a, b));
}

std::partial_ordering order(Operator op, const Value& a, const Value& b, Budget& budget) {
  const std::partial_ordering as_numbers = compare_numbers(a, b);
  if (as_numbers != std::partial_ordering::unordered) return as_numbers;
  budget.spend_on(a);
  if (both_are<std::string>(a, b))
    return std::get<std::string>(a.data) <=> std::get<std::string>(b.data);
  if (!both_are<List>(a, b) || is_range(a)) mismatch(op, a, b);
  const auto& left = std::get<List>(a.data);
  const auto& right = std::get<List>(b.data);
  const auto [x, y] = std::ranges::mismatch(left, right, equal);
  if (x == left.end() || y == right.end()) return left.size() <=> right.size();
  return order(op, *x, *y, budget);
}

bool is_in(const Value& item, const Value& whole, Budget& budget) {
  if (both_are<std::string>(item, whole)) {
    const auto& part = std::get<std::string>(item.data);
    budget.spend_on(whole, part.size());
    return std::get<std::string>(whole.data).find(part) != std::string::npos;
  }
  const auto* list = std::get_if<List>(&whole.data);
  if (list == nullptr) mismatch(Operator::in, item, whole);
  budget.spend_on(whole);
  return std::ranges::any_of(*list, [&](const Value& element) { return equal(item, element); });
}

template <class T>
Value joined(const Value& a, const Value& b, Budget& budget) {
  const T& tail = std::get<T>(b.data);
  check_length(std::get<T>(a.data).size() + tail.size());
  budget.spend_on(b);
  Value result = budget.copy(a);
  T& all = std::get<T>(result.data);
  all.insert(all.end(), tail.begin(), tail.end());
  return result;
}

template <class T>
Value repeated(const Value& value, std::int64_t count, Budget& budget) {
  const T& once = std::get<T>(value.data);
  const u64 times = count < 0 || once.empty() ? 0 : static_cast<u64>(count);
  check_length(saturating_multiply(once.size(), times));
  T all;
  if (times > 0) budget.spend_on(value, times);
  for (u64 i = 0; i < times; ++i) all.insert(all.end(), once.begin(), once.end());
  return {std::move(all), value.sequence};
}

Value element_at(const Value& whole, std::int64_t index, Budget& budget) {
  List storage;
  const List& elements = elements_of(whole, storage, budget);
  const std::int64_t size = std::ssize(elements);
  if (index < -size || index >= size)
    refuse(fmt::format("index {} is outside a {} of length {}", index, type_name(whole), size));
  return budget.copy(elements[static_cast<std::size_t>(index < 0 ? index + size : index)]);
}

}  // namespace

Value apply_unary(Operator op, const Value& a) {
  if (op == Operator::logical_not) return {!is_true(a)};
  if (const auto integer = as_integer(a)) {
    if (op == Operator::invert) return {~*integer};
    Budget budget;
    return apply_binary(op, {std::int64_t{0}}, a, budget);
  }
  const auto real = as_real(a);
  if (!real || op == Operator::invert)
    refuse(fmt::format("`{}` does not apply to {}", spelling(op), type_name(a)));
  return {op == Operator::subtract ? -*real : *real};
}

Value apply_binary(Operator op, const Value& a, const Value& b, Budget& budget) {
  if (auto number = calculate(op, a, b)) return std::move(*number);
  const auto count = as_integer(b);
  if (op == Operator::index && count) return element_at(a, *count, budget);
  if (is_range(a) || is_range(b)) mismatch(op, a, b);
  if (op == Operator::add) {
    if (both_are<List>(a, b)) return joined<List>(a, b, budget);
    if (both_are<std::string>(a, b)) return joined<std::string>(a, b, budget);
  } else if (op == Operator::multiply) {
    if (as_integer(a)) return apply_binary(op, b, a, budget);
    if (count && std::holds_alternative<List>(a.data)) return repeated<List>(a, *count, budget);
    if (count) return repeated<std::string>(a, *count, budget);
  }
  mismatch(op, a, b);
}

bool holds(Operator op, const Value& a, const Value& b, Budget& budget) {
  switch (op) {
    case Operator::less: return std::is_lt(order(op, a, b, budget));
    case Operator::less_equal: return std::is_lteq(order(op, a, b, budget));
    case Operator::greater: return std::is_gt(order(op, a, b, budget));
    case Operator::greater_equal: return std::is_gteq(order(op, a, b, budget));
    case Operator::in: return is_in(a, b, budget);
    case Operator::not_in: return !is_in(a, b, budget);
    default: budget.spend_on(a); return equal(a, b) == (op == Operator::equal);
  }
}

const List& elements_of(const Value& value, List& storage, Budget& budget) {
  if (const auto* list = std::get_if<List>(&value.data)) return *list;
  const auto* text = std::get_if<std::string>(&value.data);
  if (text == nullptr) refuse(fmt::format("{} has no elements", type_name(value)));
  budget.spend_on(value);
  for (const char c : *text) {
    if (static_cast<unsigned char>(c) > 127) refuse_construct("taking apart a non-ASCII string");
    storage.push_back({std::string(1, c)});
  }
  return storage;
}

}  // namespace isotach::expr
