#pragma once

#include <vector>

#include "kernels/gemm/problem.hpp"

namespace isotach::kernels::cuda {

class CudaGemm;

/// Those that apply, in the order in which they are asked whether they suit.
std::vector<const GemmVariant*> variants_for(const Target& target, const GemmProblem& problem);

}  // namespace isotach::kernels::cuda
