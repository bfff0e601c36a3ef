#pragma once

#include <map>
#include <string>

#include "runtime/module.hpp"

namespace isotach::vulkan {

/// What a driver says of the code that it made, through VK_KHR_pipeline_executable_properties.
struct Statistics {
  std::string driver{};
  u64 subgroup_size = 0;                ///< 0 if it does not say.
  std::map<std::string, u64> counts{};  ///< By the driver's own names. Empty if it reveals nothing.
};

/// Opens the GPU with that UUID and has its driver compile `module`, which is not run. wgpu and
/// Dawn leave the bounds of buffers to the driver, and `is_webgpu` asks for the same checks.
Statistics statistics_of(const Module& module, const std::string& uuid, bool is_webgpu);

}  // namespace isotach::vulkan
