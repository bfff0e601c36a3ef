#pragma once

#include <memory>

#include "emit/source.hpp"

// The kernels that write C without multiplying anything.
namespace isotach::kernels {

/// C = beta C, for when there is no product to add. One thread an element.
struct ScaleKernel {
  static constexpr int columns = 32;
  static constexpr int rows = 4;

  DType type = DType::f32;
  bool reads_c = false;

  std::shared_ptr<const ir::Kernel> trace() const;

  friend auto operator<=>(const ScaleKernel&, const ScaleKernel&) = default;
};

/// C = alpha (the sum of some slices' products) + beta C, added in the same order on every run.
struct SumKernel {
  static constexpr int threads = 128;

  DType type = DType::f32;  ///< Of C.
  bool reads_c = false;
  int ways = 1;  ///< The threads that share an element, each taking every `ways`-th slice.

  int elements_per_group() const { return threads / ways; }
  std::shared_ptr<const ir::Kernel> trace() const;

  friend auto operator<=>(const SumKernel&, const SumKernel&) = default;
};

}  // namespace isotach::kernels
