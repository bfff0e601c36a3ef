#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "expr/value.hpp"

namespace isotach::expr {

struct Token {
  enum class Kind : std::uint8_t { literal, name, symbol, end };  // keywords are symbols

  Kind kind = Kind::end;
  std::string_view text{};
  Value value{};  ///< Of a literal.
};

/// The last is of Kind::end. They point into `text`.
std::vector<Token> tokenize(std::string_view text);

/// Throws for something that Python has and the subset lacks.
[[noreturn]] void refuse_construct(std::string_view construct);

}  // namespace isotach::expr
