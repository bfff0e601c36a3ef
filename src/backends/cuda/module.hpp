#pragma once

#include <memory>

#include "backends/cuda/objects.hpp"

namespace isotach::cuda {

/// Loads a user's kernel and fills its constant memory. `shared_bytes` is the most that the device
/// gives one group. Throws ErrorKind::unsupported if the function cannot be launched as asked.
std::unique_ptr<Kernel> load_kernel(const PrimaryContext& context, const Module& module,
                                    u64 shared_bytes);

}  // namespace isotach::cuda
