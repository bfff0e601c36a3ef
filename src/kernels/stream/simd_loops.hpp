#pragma once

#include <cstddef>

#include "kernels/stream/problem.hpp"

namespace isotach::kernels {

/// STREAM's inner loops on one core.
template <Real T>
struct SimdLoops {
  /// Any operation but dot. `bypass_cache` saves reading `out` first, and suits arrays that would
  /// not have stayed in the cache anyway.
  void (*elementwise)(StreamOp op, T* out, const T* x, const T* y, T scale, std::size_t size,
                      bool bypass_cache) = nullptr;

  /// Sums in T, and so is only for short runs.
  T (*dot)(const T* x, const T* y, std::size_t size) = nullptr;
};

/// Those for the best instruction set that this processor has.
SimdLoops<f32> simd_loops(f32 /*type*/);
SimdLoops<f64> simd_loops(f64 /*type*/);

}  // namespace isotach::kernels
