#pragma once

#include <span>
#include <string>

#include <isotach/device_info.hpp>

#include "measure/result.hpp"

// Devices and results as people read them.
namespace isotach::cli {

/// "2.71 ms"
std::string format_seconds(double seconds);

std::string to_table(const DeviceList& list);
std::string to_table(std::span<const Result> results);

}  // namespace isotach::cli
