#pragma once

#include "user/frontend.hpp"

namespace isotach::user {

/// A .hip file, for the target's `amd_chip`, or without one for its NVIDIA architecture.
CompiledKernel compile_hip(const CompileRequest& request, const Target& target,
                           const CompileCache& cache);

}  // namespace isotach::user
