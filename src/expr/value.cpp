#include "expr/value.hpp"

#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "expr/limits.hpp"
#include "expr/numbers.hpp"

namespace isotach::expr {

bool is_true(const Value& value) {
  if (const auto number = as_real(value)) return *number != 0;
  if (const auto* text = std::get_if<std::string>(&value.data)) return !text->empty();
  return !std::get<Value::List>(value.data).empty();
}

Value parse_word(std::string_view word) {
  const bool is_negative = word.starts_with('-');
  const auto number = parse_number(word.substr(is_negative || word.starts_with('+') ? 1 : 0));
  if (!number) return {std::string(word)};
  if (!is_negative) return *number;
  if (const auto integer = as_integer(*number)) return {-*integer};
  return {-std::get<double>(number->data)};
}

std::string to_text(const Value& value) {
  if (const auto integer = as_integer(value)) return fmt::to_string(*integer);
  if (const auto* text = std::get_if<std::string>(&value.data)) return *text;
  if (const auto* real = std::get_if<double>(&value.data)) {
    const std::string text = fmt::to_string(*real);
    return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
  }
  std::string text = "[";
  std::string_view separator;
  for (const Value& element : std::get<Value::List>(value.data))
    text.append(std::exchange(separator, ", ")).append(to_text(element));
  return text + "]";
}

std::string_view type_name(const Value& value) {
  if (std::holds_alternative<std::int64_t>(value.data)) return "int";
  if (std::holds_alternative<double>(value.data)) return "float";
  if (std::holds_alternative<bool>(value.data)) return "bool";
  if (std::holds_alternative<std::string>(value.data)) return "str";
  if (value.sequence == Value::Sequence::list) return "list";
  return value.sequence == Value::Sequence::tuple ? "tuple" : "range";
}

Json to_json(const Value& value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value.data)) return *integer;
  if (const auto* real = std::get_if<double>(&value.data)) return *real;
  if (const auto* truth = std::get_if<bool>(&value.data)) return *truth;
  if (const auto* text = std::get_if<std::string>(&value.data)) return *text;
  Json array = Json::array();
  for (const Value& element : std::get<Value::List>(value.data)) array.push_back(to_json(element));
  return array;
}

Value from_json(const Json& json) {
  if (json.is_number_unsigned() && !std::in_range<std::int64_t>(json.get<std::uint64_t>()))
    refuse(fmt::format("{} overflows a signed 64-bit integer", json.get<std::uint64_t>()),
           "use a smaller number");
  if (json.is_number_integer()) return {json.get<std::int64_t>()};
  if (json.is_number_float()) return {json.get<double>()};
  if (json.is_boolean()) return {json.get<bool>()};
  if (json.is_string()) return {json.get<std::string>()};
  if (!json.is_array())
    refuse(fmt::format("a JSON {} is not a value", json.type_name()),
           "give a number, a boolean, a string or a list of them");
  Value::List elements;
  for (const Json& element : json) elements.push_back(from_json(element));
  return {std::move(elements)};
}

}  // namespace isotach::expr
