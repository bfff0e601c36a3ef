#pragma once

#include <vector>

#include "runtime/driver.hpp"

namespace isotach::cuda {

std::vector<Adapter> adapters();

}  // namespace isotach::cuda
