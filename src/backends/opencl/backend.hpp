#pragma once

#include <vector>

#include "runtime/driver.hpp"

namespace isotach::opencl {

std::vector<Adapter> adapters();

}  // namespace isotach::opencl
