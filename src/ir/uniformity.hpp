#pragma once

#include "ir/ir.hpp"

namespace isotach::ir {

/// Rejects a barrier or subgroup operation that some threads of a group might not reach.
///
/// That hangs or corrupts on CUDA and Vulkan, and WGSL forbids it. The rule here is WGSL's: a
/// value differs between threads if it depends on a thread's index or on writable memory.
void check_uniformity(const Kernel& kernel);

}  // namespace isotach::ir
