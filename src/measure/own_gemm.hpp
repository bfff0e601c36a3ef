#pragma once

#include "kernels/gemm/problem.hpp"
#include "user/launch.hpp"

namespace isotach {

/// A user's own GEMM. It takes (m, n, k, alpha, A, B, beta, C), with packed, row-major matrices.
struct OwnGemm {
  user::KernelName kernel;  ///< With the id of the device that is to run it.
  user::Launch launch;      ///< Its arguments are ignored.

  /// Compiles it, and plans it for a GemmFixture. `problem` is one untransposed, row-major product.
  Plan build(const Target& target, const GemmProblem& problem) const;
};

}  // namespace isotach
