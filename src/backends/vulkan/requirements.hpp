#pragma once

#include "backends/vulkan/gpu.hpp"

namespace isotach::vulkan {

/// Throws ErrorKind::unsupported if a user's module is beyond the device. Drivers do not check.
void check_requirements(const Gpu& gpu, const Module& module);

}  // namespace isotach::vulkan
