#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "tune/outcome.hpp"

namespace isotach::tuning {

/// What a Kernel Tuner cache file records.
struct Cache {
  struct Entry {
    Verdict verdict = Verdict::ok;
    double seconds = 0;
    std::string note{};  ///< Kernel Tuner's word for the failure.
  };

  std::string device_name;
  std::vector<expr::Parameter> parameters;
  std::map<Point, Entry> entries;
};

/// Reads one entry at a time from a plain or gzipped file. One that is cut short, as Kernel Tuner
/// leaves it when it is killed, gives the entries that are whole. Throws if there are none.
Cache read_cache(const std::filesystem::path& file);

}  // namespace isotach::tuning
