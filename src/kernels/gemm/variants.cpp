#include "kernels/gemm/variants.hpp"

#include "kernels/gemm/cuda/variants.hpp"
#include "kernels/sycl_variants.hpp"

namespace isotach::kernels {

std::vector<const GemmVariant*> ordinary_variants(const Target& target,
                                                  const GemmProblem& problem) {
  if (!target.dialect) return {&packed_gemm()};
  if (target.dialect == Dialect::sycl) return {sycl_gemms().front()};
  std::vector<const GemmVariant*> variants;
  if (target.dialect == Dialect::cuda) variants = cuda::variants_for(target, problem);
  if (is_half(problem.type) && target.features.matrices.exist()) variants.push_back(&matrix_gemm());
  variants.push_back(&skinny_gemm());
  variants.push_back(&tiled_gemm());
  return variants;
}

std::vector<const GemmVariant*> variants_for(const Target& target, const GemmProblem& problem) {
  std::vector<const GemmVariant*> variants =
      target.dialect == Dialect::sycl ? sycl_gemms() : ordinary_variants(target, problem);
  if (!target.dialect) return variants;
  for (const GemmVariant* rung : ladder_rungs()) variants.push_back(rung);
  return variants;
}

}  // namespace isotach::kernels
