#pragma once

#include <variant>

#include "ir/ir.hpp"

namespace isotach::ir {

/// What a new node comes to: itself, a constant, or a node that is already there.
using Folded = std::variant<std::monostate, Scalar, Id>;

/// Does the arithmetic that is known while tracing, and drops steps such as `i + 0`.
///
/// This is for the reader, and for WGSL, where a constant expression that wraps is an error.
/// Real optimisation is left to the vendor's compiler.
Folded fold(const Kernel& kernel, const Node& node);

}  // namespace isotach::ir
