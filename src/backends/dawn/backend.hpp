#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/driver.hpp"

namespace isotach::dawn {

struct Options {
  /// Dawn's toggles, each as "name" or "-name". They override ours and $ISOTACH_DAWN_TOGGLES.
  std::vector<std::string> toggles{};
  /// Whether to take only what WebGPU promises everywhere: the default limits, and no feature.
  bool has_default_limits = false;
};

/// `natives` are the Vulkan devices, which tell what Dawn does not about the GPUs under it.
std::vector<Adapter> adapters(std::span<const Adapter> natives);

/// Opens one of those, in a Node process of its own.
std::unique_ptr<Driver> open(const Adapter& adapter, const Options& options);

/// What DeviceInfo::compiler becomes once `toggles` are set.
std::string with_toggles(std::string compiler, std::span<const std::string> toggles);

}  // namespace isotach::dawn
