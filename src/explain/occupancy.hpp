#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/arithmetic.hpp"
#include "explain/multiprocessor.hpp"

namespace isotach::explain {

/// What one group of a kernel needs.
struct Footprint {
  u64 threads = 0;
  u64 registers = 0;     ///< Of each thread.
  u64 shared_bytes = 0;  ///< Static and dynamic together.

  // On AMD's GPUs.
  u64 sgprs = 0;                 ///< Of each wave.
  u64 wave_size = 0;             ///< 0 for the chip's usual one.
  bool keeps_to_one_cu = false;  ///< Where it could have spread over a work-group processor.
};

/// How many groups of a kernel one multiprocessor holds at once.
struct Occupancy {
  u64 groups = 0;
  u64 warps = 0;
  u64 most_warps = 0;
  /// Each of "registers", "sgprs", "shared", "warps" and "groups" that allows no more, in order.
  std::vector<std::string> limiters{};
  /// Each a sentence that names the least change that would raise it, and to what.
  std::vector<std::string> remedies{};
  /// What it was worked out for.
  Multiprocessor multiprocessor{};
  Footprint footprint{};

  double fraction() const { return static_cast<double>(warps) / static_cast<double>(most_warps); }
  double warps_per(u64 parts) const {
    return static_cast<double>(warps) / static_cast<double>(parts);
  }
};

/// "sm_90" or "gfx942", or empty if the target does not say.
std::string architecture_of(const Target& target);

/// A GPU of that architecture which need not be there: a target of CUDA for "sm_90" and "sm_90a",
/// and of HIP for "gfx942". Throws for one that is not known, naming those that are.
Target target_of_architecture(std::string_view name);

/// The same with the size of a large GPU of that architecture, by which GEMM is planned.
Target gemm_target_of_architecture(std::string_view name);

/// Throws for an unknown architecture, and for a footprint that no kernel can have. A group that
/// is only too much for this architecture has an occupancy of 0.
Occupancy occupancy_of(std::string_view architecture, const Footprint& footprint);

}  // namespace isotach::explain
