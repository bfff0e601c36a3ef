#pragma once

#include <vector>

#include "kernels/gemm/problem.hpp"
#include "kernels/sycl_variants.hpp"

namespace isotach::kernels {

/// For GPUs: block-tiled, unrolled, vectorised and double-buffered, in the kernel language.
const GemmVariant& tiled_gemm();

/// For GPUs: the steps from the plainest kernel to `tiled_gemm`, each with one more idea.
std::vector<const GemmVariant*> ladder_rungs();

/// For the CPU: packed panels and a SIMD micro-kernel, on all threads.
const GemmVariant& packed_gemm();

/// Those that `target` can run, the default first.
inline std::vector<const GemmVariant*> variants_for(const Target& target,
                                                    const GemmProblem& /*problem*/) {
  if (!target.dialect) return {&packed_gemm()};
  std::vector<const GemmVariant*> variants =
      target.dialect == Dialect::sycl ? sycl_gemms() : std::vector{&tiled_gemm()};
  for (const GemmVariant* rung : ladder_rungs()) variants.push_back(rung);
  return variants;
}

}  // namespace isotach::kernels
