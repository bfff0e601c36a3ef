#pragma once

#include <functional>
#include <memory>

#include "kernels/gemm/problem.hpp"

// The planning that every GEMM in the kernel language shares. Such a kernel takes m, n, k, alpha
// and beta, and then for each of A, B and C a buffer, an offset, a leading dimension and a batch
// stride. Its groups are laid out as tiles of C's columns, tiles of its rows, and the batch.
// A launch that is sliced along k also takes the number of slices and their depth, and has a layer
// of groups and a matrix of C for each. arguments.hpp declares all this for a kernel.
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

/// How A or B is read.
struct Storage {
  bool along_k = false;  ///< Whether k is its contiguous direction.
  int lanes = 1;         ///< Elements to a load: 1, 2 or 4 along k, otherwise 1 or 4.

  /// Loaded one by one across its lines, a quad takes lines a quarter of a tile apart instead of
  /// neighbours. Then neighbouring threads still read neighbouring addresses.
  bool is_spread() const { return !along_k && lanes == 1; }

  friend auto operator<=>(const Storage&, const Storage&) = default;
};

/// What the text of any kernel for a launch depends on.
struct GemmForm {
  DType type = DType::f32;  ///< Of A and B.
  DType c_type = DType::f32;
  bool reads_c = false;
  bool is_sliced = false;

  friend auto operator<=>(const GemmForm&, const GemmForm&) = default;
};

/// What one launch multiplies. m, n and k are at least 1.
struct GemmLaunch {
  RowMajorGemm problem;
  BoundOperand a;
  BoundOperand b;
  BoundOperand c;
  bool is_sliced = false;

  GemmForm form() const { return {problem.type, problem.c_type(), problem.reads_c, is_sliced}; }
};

using KernelForLaunch = std::function<std::shared_ptr<const Source>(const GemmLaunch&)>;

/// The device's compute units, or a guess where its API does not tell.
u64 units_to_fill(const Target& target);

/// How many slices of k there are scratch memory and groups for. It is at least 1.
u64 most_slices(const Target& target, const GemmProblem& problem);

/// The launches for a kernel whose groups each compute `tile_m` x `tile_n` elements of C. It cuts
/// what is too large for one launch, and only scales C if there is no product.
///
/// Up to `slices` parts of k, each a multiple of 32 deep but the last, are multiplied side by side
/// into scratch memory and then added. Sums also go there if k must be cut and C has 16 bits, so a
/// kernel may be asked for a wide result that the problem does not have.
Plan plan_launches(const Target& target, const GemmProblem& problem, int tile_m, int tile_n,
                   const KernelForLaunch& kernel_for, u64 slices = 1);

}  // namespace isotach::kernels
