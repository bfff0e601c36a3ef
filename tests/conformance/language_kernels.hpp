#pragma once

#include <vector>

#include <isotach/kernel.hpp>

// The kernels that each file of language tests runs, so that NVRTC can compile them with no GPU.
namespace isotach::test {

std::vector<Kernel> arithmetic_kernels();
std::vector<Kernel> half_kernels();
std::vector<Kernel> random_kernels();
std::vector<Kernel> spelling_kernels();
std::vector<Kernel> statement_kernels();

}  // namespace isotach::test
