#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/json.hpp"

namespace isotach::expr {

/// A Python value: what an expression gives, and what a tuning parameter takes.
struct Value {
  using List = std::vector<Value>;

  /// Python's sequences are all held as a List, but neither equal nor join one another.
  enum class Sequence : std::uint8_t { list, tuple, range };

  std::variant<std::int64_t, double, bool, std::string, List> data;
  Sequence sequence = Sequence::list;

  /// The same type and the same contents, which is stricter than Python's ==.
  friend bool operator==(const Value&, const Value&) = default;
};

using Names = std::map<std::string, Value, std::less<>>;

/// A tuning parameter and the values that it can take, in the user's order.
struct Parameter {
  std::string name;
  Value::List values;
};

/// Python's truth: false for zero and for what is empty.
bool is_true(const Value& value);

/// A word from the command line: an integer or a real if it is written as one, else a string.
Value parse_word(std::string_view word);

/// As it goes into source code: 4, 0.5, 2.0, a string without quotes, and 1 or 0 for a bool.
std::string to_text(const Value& value);

/// Python's name for its type, for messages.
std::string_view type_name(const Value& value);

Json to_json(const Value& value);
/// Throws for null and for an object.
Value from_json(const Json& json);

}  // namespace isotach::expr
