#pragma once

#include <vector>

#include "runtime/driver.hpp"

namespace isotach::webgpu {

std::vector<Adapter> adapters();

}  // namespace isotach::webgpu
