#pragma once

#include "kernels/stream/problem.hpp"

// How many groups STREAM's GPU kernels are launched with.
namespace isotach::kernels {

/// A tuning parameter: at most so many groups for each compute unit, which then loop over the
/// array. With 0 there is no loop, and a group for each piece of the array.
inline constexpr const char* groups_per_unit = "groups_per_unit";

/// A plan for dot without its last launches. Where the result would go it leaves `count` values,
/// whose sum is the result.
struct PartialSums {
  Plan plan;
  u64 count = 1;
};

/// For a caller that wants the sum on the host, which adds up a few thousand values sooner than a
/// device starts another kernel. A plan that would leave more than that comes back whole.
PartialSums leave_sums_to_host(Plan dot, DType type);

}  // namespace isotach::kernels
