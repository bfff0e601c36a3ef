#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "runtime/plan.hpp"
#include "user/argument.hpp"
#include "user/frontend.hpp"

namespace isotach::user {

/// Checks the arguments against the kernel's signature and writes the values and symbols into its
/// module's slots. Returns what its buffers are bound to, the operands being all the arrays in
/// order. `title` names the kernel in messages.
std::vector<Binding> bind_arguments(CompiledKernel& kernel, std::span<const Argument> arguments,
                                    std::string_view title);

}  // namespace isotach::user
