#pragma once

#include <memory>
#include <string>

#include "backends/hip/objects.hpp"

namespace isotach::hip {

/// Loads one of our kernels, which `code` was compiled from.
std::unique_ptr<Kernel> load_kernel(int device, const Source& source, std::string code);

/// Loads a user's kernel and fills its constant memory. `shared_bytes` is the most that the device
/// gives one group. Throws ErrorKind::unsupported if the function cannot be launched as asked.
std::unique_ptr<Kernel> load_kernel(int device, const Module& module, u64 shared_bytes);

}  // namespace isotach::hip
