#pragma once

#include "kernels/gemm/cuda/variant.hpp"

namespace isotach::kernels::cuda {

/// Exact f32 with no tensor cores, from sm_80 on.
const CudaGemm& fma_gemm();

inline constexpr int flagged_tile_m = 64;
inline constexpr int flagged_tile_n = 128;

/// Computes those tiles of an f32 product whose flag is not 0, and leaves the rest of C alone. It
/// needs no scratch memory and takes any alignment. `flags` is one dense row of u32, with a flag
/// for each tile of each row of tiles of each matrix.
void plan_exact_where(Planner& planner, const Product& product, const Matrices& flags);

}  // namespace isotach::kernels::cuda
