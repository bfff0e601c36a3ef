#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "explain/rig.hpp"

namespace isotach::explain {

class WgslExperiments;

/// Where a kernel stands under the two ceilings of its device, all three timed in the same rounds.
struct Roofline {
  DType type = DType::f32;  ///< That of most of its arithmetic.
  double flops = 0;         ///< Of one run. A fused multiply-add is two.
  double bytes = 0;         ///< The least that one run moves: each array once in each direction.
  double seconds = 0;
  double peak_flops = 0;  ///< A second, from a kernel that does nothing but multiply and add.
  double peak_bytes = 0;  ///< A second, from a copy that outgrows the caches.
  std::vector<std::string> notes{};
  bool has_flops = true;  ///< If they could not be counted, only the memory ceiling judges it.

  /// The least time that the ceilings allow.
  double floor_seconds() const { return std::max(flops / peak_flops, bytes / peak_bytes); }
  bool is_memory_bound() const { return bytes / peak_bytes >= flops / peak_flops; }
};

/// A user's arithmetic is counted by running an instrumented copy. `wgsl` is null unless it is
/// WGSL.
Roofline place_on_roofline(const Rig& rig, WgslExperiments* wgsl);

}  // namespace isotach::explain
