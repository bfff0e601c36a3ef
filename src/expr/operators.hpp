#pragma once

#include "expr/limits.hpp"
#include "expr/syntax.hpp"
#include "expr/value.hpp"

// Python's operators, on values of any type. They throw where Python raises.
namespace isotach::expr {

Value apply_unary(Operator op, const Value& a);
Value apply_binary(Operator op, const Value& a, const Value& b, Budget& budget);

/// For comparisons, `in` and `not in`.
bool holds(Operator op, const Value& a, const Value& b, Budget& budget);

/// What a `for` goes through. A string's characters are put in `storage`.
const Value::List& elements_of(const Value& value, Value::List& storage, Budget& budget);

}  // namespace isotach::expr
