#pragma once

#include <vector>

#include "backends/opencl/api.hpp"

namespace isotach::opencl {

/// The devices of every installed driver. There is at least one, or it throws the reason why not.
///
/// This does an ICD loader's job. A loader reads one folder, once in a process, and only the
/// environment can name another: it could not see our PoCL beside the system's drivers, and SYCL's
/// runtime, which shares it, needs a folder of its own.
std::vector<cl_device_id> installed_devices();

}  // namespace isotach::opencl
