#pragma once

#include <string>

#include "base/json.hpp"
#include "explain/occupancy.hpp"

// Occupancy as `occupancy` and `explain` both report it.
namespace isotach::cli {

Json to_json(const explain::Occupancy& occupancy);

/// Whole lines: "occupancy: 66.7% ...", and under it, indented, what limits it and each remedy.
std::string to_text(const explain::Occupancy& occupancy);

}  // namespace isotach::cli
