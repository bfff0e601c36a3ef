#pragma once

#include <cstddef>

#include <isotach/dtype.hpp>

namespace isotach::kernels {

/// The innermost block of the CPU's GEMM: as much of C as the vector registers hold.
template <Real T>
struct MicroKernel {
  /// No instruction set's block has more elements.
  static constexpr std::size_t most_elements = 512;

  std::size_t rows = 0;
  std::size_t columns = 0;

  /// c = alpha a b + beta c, reading c only if beta is not 0. For each of `depth` values of k, `a`
  /// holds `rows` elements and `b` holds `columns`; `b` is aligned to a vector.
  void (*multiply)(std::size_t depth, const T* a, const T* b, T alpha, T beta, T* c,
                   std::size_t ldc) = nullptr;
};

/// The one for the best instruction set that this processor has.
MicroKernel<f32> micro_kernel(f32 /*type*/);
MicroKernel<f64> micro_kernel(f64 /*type*/);

}  // namespace isotach::kernels
