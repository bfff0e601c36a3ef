#pragma once

#include <span>
#include <vector>

#include "runtime/tuning.hpp"

// Tunings that come inside the library. They outlive drivers and compilers, and serve the
// neighbours of the device and the shape that they were measured on.
namespace isotach::kernels {

/// Those in shipped_tunings.json.
std::span<const Tuning> shipped_tunings();

/// Whether `target` is `tuned` or of its family, on the same back end and in hardware.
bool is_near(const TunedDevice& tuned, const Target& target);

/// Those of `shipped` that are near enough to serve, the nearest first.
std::vector<const Tuning*> nearest_tunings(std::span<const Tuning> shipped, const Target& target,
                                           const TunedProblem& problem);

}  // namespace isotach::kernels
