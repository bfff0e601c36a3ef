#pragma once

#include <vector>

#include "runtime/driver.hpp"

namespace isotach::hip {

std::vector<Adapter> adapters();

}  // namespace isotach::hip
