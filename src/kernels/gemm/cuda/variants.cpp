#include "kernels/gemm/cuda/variants.hpp"

#include "kernels/gemm/cuda/fma.hpp"
#include "kernels/gemm/cuda/mma.hpp"
#include "kernels/gemm/cuda/thin.hpp"
#include "kernels/gemm/cuda/variant.hpp"
#include "kernels/gemm/cuda/wgmma.hpp"

namespace isotach::kernels::cuda {

std::vector<const GemmVariant*> variants_for(const Target& target, const GemmProblem& problem) {
  const std::vector<const CudaGemm*> all{&gemv_gemm(), &small_gemm(), &wgmma_gemm(), &mma_gemm(),
                                         &fma_gemm()};
  std::vector<const GemmVariant*> variants;
  for (const CudaGemm* variant : all) {
    if (variant->applies(target, problem)) variants.push_back(variant);
  }
  return variants;
}

}  // namespace isotach::kernels::cuda
