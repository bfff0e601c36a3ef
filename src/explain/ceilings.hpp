#pragma once

#include <memory>

#include "measure/contest.hpp"

// The two kernels whose speeds are a device's ceilings, sized for it and ready for a contest. The
// rate of each one's result is its ceiling.
namespace isotach::explain {

/// Does nothing but multiply and add, in f32 or f64.
Entrant arithmetic_ceiling(const std::shared_ptr<Context>& context, DType type);

/// Our own copy, of an array that outgrows the caches.
Entrant memory_ceiling(const std::shared_ptr<Context>& context);

/// What a device's caches may hold. Not every API tells, so it is the same for all GPUs.
u64 most_cached_bytes(const Context& context);

}  // namespace isotach::explain
