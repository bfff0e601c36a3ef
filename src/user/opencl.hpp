#pragma once

#include "backends/opencl/reflection.hpp"
#include "user/frontend.hpp"

namespace isotach::user {

/// The kernel that the request names, or the program's only one.
opencl::KernelFacts choose_entry(const opencl::Reflection& program, const CompileRequest& request);

}  // namespace isotach::user
