#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "expr/limits.hpp"
#include "expr/value.hpp"

namespace isotach::expr {

using Arguments = std::span<const Value* const>;

/// One of the few functions that an expression can call.
struct Function {
  std::string_view name;
  std::size_t least_arguments;
  std::size_t most_arguments;
  Value (*call)(Arguments arguments, Budget& budget);
};

/// Null if there is none.
const Function* find_function(std::string_view name);

}  // namespace isotach::expr
