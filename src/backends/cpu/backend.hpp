#pragma once

#include <vector>

#include "runtime/driver.hpp"

namespace isotach::cpu {

std::vector<Adapter> adapters();

}  // namespace isotach::cpu
