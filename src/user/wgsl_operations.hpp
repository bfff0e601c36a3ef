#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "user/wgsl_numbers.hpp"

namespace isotach::user::wgsl {

/// The result of an operator or a built-in function on scalars, or nothing if it is not one that
/// is known here. A result that is undefined, or that overflows, does not `fit()`.
std::optional<Number> compute(std::string_view operation, std::span<const Number> operands);

/// `u32(number)` and the like.
Number convert(Number number, NumberType type);

}  // namespace isotach::user::wgsl
