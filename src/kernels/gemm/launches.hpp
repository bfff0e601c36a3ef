#pragma once

#include <functional>
#include <memory>

#include "kernels/gemm/problem.hpp"

// The planning that every GEMM in the kernel language shares. Such a kernel takes m, n, k, alpha
// and beta, and then for each of A, B and C a buffer, an offset, a leading dimension and a batch
// stride. Its groups are laid out as tiles of C's columns, tiles of its rows, and the batch.
namespace isotach::kernels {

/// An operand as a kernel takes it: rows that are contiguous, within a binding.
struct BoundOperand {
  Binding binding;
  u64 row_length;
  u64 offset;
  u64 leading_dimension;
  u64 batch_stride;

  BoundOperand(int operand, const Strided& layout, DType type);

  /// Whether every row starts and ends on a whole vector.
  bool is_aligned(int lanes) const {
    return (row_length | offset | leading_dimension | batch_stride) % static_cast<u64>(lanes) == 0;
  }
};

/// What one launch multiplies. m, n and k are at least 1.
struct GemmLaunch {
  RowMajorGemm problem;
  BoundOperand a;
  BoundOperand b;
  BoundOperand c;
};

using KernelForLaunch = std::function<std::shared_ptr<const Source>(const GemmLaunch&)>;

/// The launches for a kernel whose groups each compute `tile_m` x `tile_n` elements of C. It cuts
/// what is too large for one launch, and only scales C if there is no product.
Plan plan_launches(const Target& target, const GemmProblem& problem, int tile_m, int tile_n,
                   const KernelForLaunch& kernel_for);

}  // namespace isotach::kernels
