#pragma once

#include <vector>

#include "kernels/gemm/problem.hpp"

namespace isotach::kernels {

/// For GPUs: block-tiled, unrolled, vectorised and double-buffered, in the kernel language.
const GemmVariant& tiled_gemm();

/// For GPUs: a C of very few rows or columns, in the kernel language.
const GemmVariant& skinny_gemm();

/// For GPUs whose shaders have matrix units: f16 and bf16 in the kernel language's fragments.
const GemmVariant& matrix_gemm();

/// For GPUs: the steps from the plainest kernel to `tiled_gemm`, each with one more idea.
std::vector<const GemmVariant*> ladder_rungs();

/// For the CPU: packed panels and a SIMD micro-kernel, on all threads.
const GemmVariant& packed_gemm();

/// Those that an ordinary call may run. It takes the first that suits.
std::vector<const GemmVariant*> ordinary_variants(const Target& target, const GemmProblem& problem);

/// Those, and then the ones that run only when they are named.
std::vector<const GemmVariant*> variants_for(const Target& target, const GemmProblem& problem);

}  // namespace isotach::kernels
