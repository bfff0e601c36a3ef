#pragma once

#include <vector>

#include "runtime/driver.hpp"

namespace isotach::vulkan {

std::vector<Adapter> adapters();

}  // namespace isotach::vulkan
