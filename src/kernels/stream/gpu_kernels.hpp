#pragma once

#include <memory>

#include "kernels/stream/problem.hpp"

namespace isotach::kernels {

/// Takes n, then `out`, `x` and `y` (if the operation has one) each with its offset, then s (if it
/// has one). n and the offsets count vectors.
struct ElementwiseKernel {
  DType type = DType::f32;
  StreamOp op = StreamOp::copy;
  int threads = 0;
  int lanes = 0;
  bool strides = false;  ///< Whether the groups loop over the array, so that any number will do.

  bool takes_scale() const { return op != StreamOp::copy && op != StreamOp::add; }
  std::shared_ptr<const ir::Kernel> trace() const;

  friend auto operator<=>(const ElementwiseKernel&, const ElementwiseKernel&) = default;
};

/// Each group adds up `threads` x `loads` vectors of x y, or of x alone, and stores one scalar.
/// Takes n, then `out`, `x` and perhaps `y`, each with its offset.
struct ReduceKernel {
  DType type = DType::f32;
  bool multiplies = true;
  int threads = 0;
  int lanes = 0;
  int loads = 0;
  bool strides = false;  ///< Whether a group goes on to more such pieces, a whole grid apart.

  std::shared_ptr<const ir::Kernel> trace() const;

  friend auto operator<=>(const ReduceKernel&, const ReduceKernel&) = default;
};

}  // namespace isotach::kernels
