#pragma once

#include <span>
#include <string>

#include <isotach/device_info.hpp>

#include "measure/result.hpp"

// Devices and results as people read them.
namespace isotach::cli {

std::string to_table(const DeviceList& list);
std::string to_table(std::span<const Result> results);

}  // namespace isotach::cli
