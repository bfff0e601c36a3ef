#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/arithmetic.hpp"

namespace isotach::explain {

/// What one group of a kernel needs.
struct Footprint {
  u64 threads = 0;
  u64 registers = 0;     ///< Of each thread.
  u64 shared_bytes = 0;  ///< Static and dynamic together.
};

/// How many groups of a kernel one multiprocessor holds at once.
struct Occupancy {
  u64 groups = 0;
  u64 warps = 0;
  u64 most_warps = 0;
  /// Each of "registers", "shared", "warps" and "groups" that allows no more, in that order.
  std::vector<std::string> limiters{};
  /// Each a sentence that names the least change that would raise it, and to what.
  std::vector<std::string> remedies{};
  /// What it was worked out for.
  int architecture = 0;
  Footprint footprint{};

  double fraction() const { return static_cast<double>(warps) / static_cast<double>(most_warps); }
};

/// 90 for "sm_90" and "sm_90a". Throws for one that is not known, naming those that are.
int parse_architecture(std::string_view name);

/// Throws for an unknown architecture, and for a footprint that no kernel can have. A group that
/// is only too much for this architecture has an occupancy of 0.
Occupancy occupancy_of(int architecture, const Footprint& footprint);

}  // namespace isotach::explain
