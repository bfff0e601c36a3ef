#pragma once

#include <memory>

#include "kernels/gemm/launches.hpp"
#include "kernels/gemm/tiling.hpp"

namespace isotach::kernels {

/// All that the tiled kernel's text depends on. Sizes are not among it: they are arguments.
struct TiledKernel {
  GemmForm form;
  Tiling tiling;
  Storage a;
  Storage b;
  int c_lanes = 1;  ///< 4 needs B's quads to be neighbours.

  std::shared_ptr<const ir::Kernel> trace() const;

  friend auto operator<=>(const TiledKernel&, const TiledKernel&) = default;
};

}  // namespace isotach::kernels
