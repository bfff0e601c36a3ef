#pragma once

#include <vector>

#include "kernels/gemm/problem.hpp"
#include "kernels/stream/problem.hpp"

// The ways to write one kernel in SYCL. Each has the parameter `index_bits`, of 32 or 64.
namespace isotach::kernels {

/// The tiled GEMM as `usm` and as `accessor`.
std::vector<const GemmVariant*> sycl_gemms();

/// `usm` and `accessor`, and for dot also `reduction-range` and `reduction-nd-range`.
std::vector<const StreamVariant*> sycl_streams(StreamOp op);

}  // namespace isotach::kernels
