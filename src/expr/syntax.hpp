#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "expr/value.hpp"

namespace isotach::expr {

struct Function;

enum class Operator : std::uint8_t {
  logical_or,
  logical_and,
  logical_not,
  equal,
  not_equal,
  less,
  less_equal,
  greater,
  greater_equal,
  in,
  not_in,
  bit_or,
  bit_xor,
  bit_and,
  shift_left,
  shift_right,
  add,
  subtract,
  multiply,
  divide,
  floor_divide,
  modulo,
  invert,
  power,
  index,
};

std::string_view spelling(Operator op);

/// A run such as `a + b - c` is one node, so that only nesting makes a tree deep.
struct Node {
  enum class Kind : std::uint8_t {
    constant,       ///< `value`
    name,           ///< `name`
    unary,          ///< operators[0] children[0]
    arithmetic,     ///< Children with operators between them, from left to right.
    comparison,     ///< The same, where each child is compared with the next.
    logical,        ///< The same, stopping at the child that settles it.
    conditional,    ///< children[0] if children[1] else children[2]
    call,           ///< `function` of the children.
    sequence,       ///< The children, as the kind of sequence that `value` is.
    comprehension,  ///< children[0], followed by its loops and filters.
    loop,           ///< for `name` in children[0]
    filter,         ///< if children[0]
  };

  Kind kind = Kind::constant;
  std::vector<Node> children{};
  std::vector<Operator> operators{};
  Value value{};
  std::string name{};
  const Function* function = nullptr;
};

Node parse(std::string_view text);

}  // namespace isotach::expr
