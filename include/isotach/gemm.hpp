#pragma once

#include <isotach/array.hpp>

namespace isotach {

struct GemmOptions {
  double alpha = 1;
  double beta = 0;
};

/// Queues C = alpha A B + beta C, in the arrays' own precision, and returns.
///
/// A is m x k, B is k x n and C is m x n; any of those may be 0. Transposes, column-major storage,
/// leading dimensions and batches are all views: see Array. If C is a batch, A and B each have as
/// many matrices, or one that serves for all.
///
/// As in BLAS, C is not read if beta is 0, nor are A and B if alpha is 0. C may lie in the same
/// array as A or B, but may share no element with them.
void gemm(const Array<f32>& a, const Array<f32>& b, const Array<f32>& c,
          const GemmOptions& options = {});
void gemm(const Array<f64>& a, const Array<f64>& b, const Array<f64>& c,
          const GemmOptions& options = {});

}  // namespace isotach
