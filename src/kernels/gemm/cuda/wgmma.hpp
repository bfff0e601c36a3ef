#pragma once

#include "kernels/gemm/cuda/variant.hpp"

namespace isotach::kernels::cuda {

/// For Hopper: f16, bf16, tf32 and split, with wgmma and the copy engine.
const CudaGemm& wgmma_gemm();

}  // namespace isotach::kernels::cuda
