#pragma once

#include <vector>

#include "measure/bench.hpp"

namespace isotach::cli {

/// For each device, how long a process's first `gemm` takes from the call to the finished product,
/// with the device already open: "cold" with every cache empty, and "warm" with what that left.
/// Drivers keep kernels in memory, so each sample needs a process of its own.
std::vector<Result> time_first_calls(const Hardware& hardware, const BenchSettings& settings,
                                     DType type, const GemmShape& shape);

}  // namespace isotach::cli
