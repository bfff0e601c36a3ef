#pragma once

#include "kernels/gemm/cuda/variant.hpp"

namespace isotach::kernels::cuda {

/// GEMM with mma.sync, from sm_80 on: f16, bf16, tf32, the split precision and f64.
const CudaGemm& mma_gemm();

}  // namespace isotach::kernels::cuda
