#pragma once

#include <span>
#include <string>

#include <isotach/device_info.hpp>

#include "measure/result.hpp"

// Devices and results as people read them.
namespace isotach::cli {

/// "2.71 ms"
std::string format_seconds(double seconds);

/// "50.9 TFLOP/s" or "3120 GB/s", and nothing for any other unit.
std::string format_rate(double rate, std::string_view unit);

std::string to_table(const DeviceList& list);
std::string to_table(std::span<const Result> results);

}  // namespace isotach::cli
