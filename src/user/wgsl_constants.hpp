#pragma once

#include <map>
#include <optional>
#include <vector>

#include "base/arithmetic.hpp"
#include "user/wgsl_declarations.hpp"
#include "user/wgsl_numbers.hpp"

namespace isotach::user::wgsl {

/// A scalar, or the elements of a vector or of an array of scalars.
using Constant = std::vector<Number>;

/// Evaluates as much of WGSL's constant expressions as sizes are made of: all the operators,
/// conversions, vectors, flat arrays and the common functions. It throws for the rest.
class Constants {
 public:
  explicit Constants(const Declarations& module) : module_(module) {}

  Constant evaluate(Span expression);
  /// The same, for what must be an integer from `least` to 2^32 - 1.
  std::uint32_t count(Span expression, std::uint32_t least = 0);
  /// The one argument of an attribute such as @binding, if `owner` has that attribute.
  std::optional<std::uint32_t> attribute(const Named& owner, std::string_view name,
                                         std::uint32_t least = 0);

  /// The type of a const or an override, if it is a scalar and can be worked out.
  std::optional<NumberType> type_of(const Declaration& declaration);

 private:
  class Reader;

  const Constant& value_of(const Declaration& declaration);
  std::optional<NumberType> scalar_type(Span type) const;

  const Declarations& module_;
  std::map<const Declaration*, Constant> known_;
  std::size_t depth_ = 0;
};

}  // namespace isotach::user::wgsl
