#pragma once

#include <memory>

#include "backends/cuda/objects.hpp"

namespace isotach::cuda {

/// Loads a user's kernel and fills its constant memory. `shared_bytes` is the most that the device
/// gives one group. Throws ErrorKind::unsupported if the function cannot be launched as asked.
std::unique_ptr<Kernel> load_kernel(const PrimaryContext& context, const Module& module,
                                    u64 shared_bytes);

/// Lets a loaded kernel have `dynamic` bytes, on a device that gives a group `most` in all.
void reserve_shared_memory(Kernel& kernel, std::string_view name, u64 dynamic, u64 most);

}  // namespace isotach::cuda
