#pragma once

#include <cstdint>
#include <vector>

#include "backends/vulkan/api.hpp"
#include "base/pinned.hpp"

namespace isotach::vulkan {

/// A capability of SPIR-V, and whether a module that declares it can run.
struct Capability {
  std::uint32_t number = 0;
  std::string_view name;
  bool is_enabled = false;
};

/// Those of a device's optional features that compute kernels use. None of them changes the code
/// of a kernel that does not ask for it, which is why robust buffer access is not among them.
class EnabledFeatures : Pinned {
 public:
  /// `version` is the newest Vulkan that both the device and the instance have.
  EnabledFeatures(VkPhysicalDevice device, std::uint32_t version);

  /// For VkDeviceCreateInfo.
  const void* chain() const { return &core_; }
  const std::vector<const char*>& extensions() const { return extensions_; }

  std::vector<Capability> capabilities() const;
  bool has_scalar_layout() const { return v12_.scalarBlockLayout == VK_TRUE; }
  bool has_local_size_id() const { return v13_.maintenance4 == VK_TRUE; }

 private:
  void link(std::uint32_t version);
  void keep_what_kernels_use();

  VkPhysicalDeviceFeatures2 core_{};
  VkPhysicalDeviceVulkan11Features v11_{};
  VkPhysicalDeviceVulkan12Features v12_{};
  VkPhysicalDeviceVulkan13Features v13_{};
  VkPhysicalDeviceShaderAtomicFloatFeaturesEXT atomics_{};
  VkPhysicalDeviceSubgroupProperties subgroup_{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
  VkPhysicalDeviceFloatControlsProperties floats_{
      .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES};
  std::vector<const char*> extensions_;
};

}  // namespace isotach::vulkan
