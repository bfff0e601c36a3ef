#pragma once

#include <memory>

#include "emit/source.hpp"
#include "kernels/gemm/tiling.hpp"

namespace isotach::kernels {

/// How A or B is read.
struct Storage {
  bool along_k = false;  ///< Whether k is its contiguous direction.
  int lanes = 1;         ///< Elements to a load: 1, 2 or 4 along k, otherwise 1 or 4.

  /// Loaded one by one across its lines, a quad takes lines a quarter of a tile apart instead of
  /// neighbours. Then neighbouring threads still read neighbouring addresses.
  bool is_spread() const { return !along_k && lanes == 1; }

  friend auto operator<=>(const Storage&, const Storage&) = default;
};

/// All that the tiled kernel's text depends on. Sizes are not among it: they are arguments.
struct TiledKernel {
  DType type = DType::f32;
  Tiling tiling;
  Storage a;
  Storage b;
  int c_lanes = 1;  ///< 4 needs B's quads to be neighbours.
  bool reads_c = false;

  std::shared_ptr<const ir::Kernel> trace() const;

  friend auto operator<=>(const TiledKernel&, const TiledKernel&) = default;
};

/// C = beta C, for when there is no product to add. One thread an element.
struct ScaleKernel {
  static constexpr int columns = 32;
  static constexpr int rows = 4;

  DType type = DType::f32;
  bool reads_c = false;

  std::shared_ptr<const ir::Kernel> trace() const;

  friend auto operator<=>(const ScaleKernel&, const ScaleKernel&) = default;
};

}  // namespace isotach::kernels
