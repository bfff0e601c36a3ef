#pragma once

#include "kernels/gemm/cuda/wgmma_tiling.hpp"

// How long device/wgmma.cuh takes, well enough to rank tilings.
namespace isotach::kernels::cuda {

/// With the copies and the sum of slices that the tiling needs.
double estimated_seconds(const Target& target, const Product& product, const WgmmaTiling& tiling);

enum class Tail : std::uint8_t { none, allowed };

WgmmaTiling best_estimated_tiling(const Target& target, const Product& product,
                                  Tail tail = Tail::allowed);

/// Whether its operands need so much repacking that a kernel which reads them in place is faster.
bool is_better_read_in_place(const Target& target, const Product& product);

}  // namespace isotach::kernels::cuda
