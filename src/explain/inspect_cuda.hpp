#pragma once

#include <string>
#include <vector>

#include "backends/cuda/nvrtc.hpp"
#include "explain/cuda/code.hpp"
#include "explain/inspection.hpp"
#include "user/frontend.hpp"

// All compile for `target.architecture`, need no GPU, and throw only if the kernel does not
// compile. A missing tool costs a note and what only that tool could tell.
namespace isotach::explain {

/// A user's .cu or .ptx file. The request need not say how many threads it has.
Inspection inspect_cuda(const user::CompileRequest& request, const Target& target);

/// One of our own kernels.
Inspection inspect_cuda(const Source& source, const Target& target);

/// PTX from any compiler.
struct PtxKernel {
  std::string origin;  ///< What messages call the PTX.
  std::string entry;   ///< As the PTX spells it.
  /// Its `ptx` is enough. Without a cubin and ptxas's verbose log, it is assembled here.
  cuda::Compilation compiled;
  /// The files that its `.loc` lines mean. With none, the lines reported are the PTX's own.
  std::vector<nvidia::SourceFile> sources{};
};

Inspection inspect_ptx(PtxKernel kernel, const Target& target);

}  // namespace isotach::explain
