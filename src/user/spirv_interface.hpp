#pragma once

#include "user/frontend.hpp"
#include "user/spirv_entry.hpp"

namespace isotach::user::spirv {

/// The slots, parameters and shared memory of an entry point. One that is alone takes every
/// binding that is declared, so that its arguments do not depend on which a macro leaves unused.
CompiledKernel reflect(const Binary& binary, const Entry& entry);

}  // namespace isotach::user::spirv
