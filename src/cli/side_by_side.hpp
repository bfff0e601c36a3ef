#pragma once

#include <span>
#include <string>
#include <string_view>

#include "measure/result.hpp"

namespace isotach::cli {

/// STREAM's results on one piece of hardware: a row for each kernel and a column for each model.
/// `peak` is in byte/s, or 0 if it is unknown. Empty if nothing ran.
std::string side_by_side(std::string_view hardware, std::span<const Result> results, double peak);

}  // namespace isotach::cli
