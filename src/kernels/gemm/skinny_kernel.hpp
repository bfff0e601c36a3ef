#pragma once

#include <algorithm>
#include <memory>

#include "kernels/gemm/tiled_kernel.hpp"

// The GEMM for a C of very few rows or columns, whose time goes on reading the large operand once.
//
// As in TileLoader, an operand has lines, each k long. A thread multiplies a quad of the wide
// operand's lines by a few of the thin one's, straight from global memory, at its share of k. The
// threads that share a quad add their sums in shared memory at the end.
namespace isotach::kernels {

/// The tuning parameters.
struct Division {
  int thin_lines = 0;    ///< That a group multiplies.
  int wide_threads = 0;  ///< Threads across the wide operand, each with a quad of its lines.
  int k_threads = 0;

  int threads() const { return wide_threads * k_threads; }
  int wide_lines() const { return wide_threads * quad; }
  /// Of the thin lines, whose sums go through shared memory together.
  int lines_at_once() const { return std::min(thin_lines, 2); }

  friend auto operator<=>(const Division&, const Division&) = default;
};

struct SkinnyKernel {
  GemmForm form;
  Division division;
  Storage a;
  Storage b;
  bool a_is_thin = true;

  std::shared_ptr<const ir::Kernel> trace() const;

  friend auto operator<=>(const SkinnyKernel&, const SkinnyKernel&) = default;
};

}  // namespace isotach::kernels
