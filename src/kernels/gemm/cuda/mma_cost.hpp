#pragma once

#include "kernels/gemm/cuda/mma_tiling.hpp"

// How long a configuration of the variant `mma` runs, without running it.
namespace isotach::kernels::cuda {

double estimated_seconds(const Target& target, const Product& product, const MmaTiling& tiling);

/// The one with the least estimate, among tiles that do well somewhere.
MmaTiling best_mma_tiling(const Target& target, const Product& product);

}  // namespace isotach::kernels::cuda
