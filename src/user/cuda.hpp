#pragma once

#include <vector>

#include "backends/cuda/nvrtc.hpp"
#include "user/cuda_sources.hpp"
#include "user/frontend.hpp"
#include "user/ptx_signature.hpp"

namespace isotach::user {

/// A .cu or .ptx file, compiled, with nothing yet asked of how it is launched.
struct CudaModule {
  PtxSignature ptx;
  cuda::Compilation output;                  ///< A .ptx file is its own binary.
  std::vector<CudaSources::File> sources{};  ///< None for a .ptx file.
};

CudaModule compile_cuda_module(const CompileRequest& request, const Target& target,
                               const CompileCache& cache);

}  // namespace isotach::user
