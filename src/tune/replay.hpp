#pragma once

#include <filesystem>
#include <string>

#include "tune/outcome.hpp"

namespace isotach::tuning {

struct Replay {
  Outcome outcome;
  std::string device_name;
  u64 recorded = 0;  ///< Configurations in the file, failed ones included.
  double optimum_seconds = 0;
};

/// Runs the search on the times in a Kernel Tuner cache file, plain or gzipped, with no device.
/// A configuration that failed there counts as an evaluation.
Replay replay(const std::filesystem::path& file, u64 evaluations, u64 seed);

}  // namespace isotach::tuning
