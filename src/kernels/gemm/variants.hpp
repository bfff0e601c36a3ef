#pragma once

#include <vector>

#include "kernels/gemm/problem.hpp"

namespace isotach::kernels {

/// For GPUs: block-tiled, unrolled, vectorised and double-buffered, in the kernel language.
const GemmVariant& tiled_gemm();

/// For the CPU: packed panels and a SIMD micro-kernel, on all threads.
const GemmVariant& packed_gemm();

/// Those that `target` can run, the default first.
inline std::vector<const GemmVariant*> variants_for(const Target& target,
                                                    const GemmProblem& /*problem*/) {
  return {target.dialect ? &tiled_gemm() : &packed_gemm()};
}

}  // namespace isotach::kernels
