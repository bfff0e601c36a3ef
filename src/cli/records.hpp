#pragma once

#include <span>

#include <isotach/device_info.hpp>

#include "cli/output.hpp"
#include "measure/result.hpp"

// Devices and results as programs read them. docs/command-line.md describes each field.
namespace isotach::cli {

Json to_json(const DeviceList& list);
Json to_json(std::span<const Result> results);

Rows to_csv(const DeviceList& list);
Rows to_csv(std::span<const Result> results);

}  // namespace isotach::cli
