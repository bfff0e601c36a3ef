#pragma once

#include <optional>
#include <string>

#include "kernels/gemm/cuda/planner.hpp"

// The form that device/fma_tile.cuh takes for a tiling and a product.
namespace isotach::kernels::cuda {

/// What one block computes. Its threads form `teams`, which each cover the tile, taking turns in k.
struct FmaTiling {
  int tile_m = 0;
  int tile_n = 0;
  int tile_k = 0;
  int threads = 0;
  int teams = 1;
};

/// How an operand lies in global memory.
struct FmaSource {
  bool along_k = false;
  bool is_aligned = true;  ///< To 16 bytes.
};

/// How a block gets an operand into shared memory, and how its threads share it.
struct FmaOperand {
  int lines = 0;  ///< Rows of A, or columns of B, in a tile.
  int unit = 0;   ///< The elements in each thread's copies, or 0 for the copy engine.
  bool comes_along_k = false;
  bool is_turned = false;  ///< The copies transpose it.
  int lanes = 0;           ///< How many sets of lines a warp has.
  int count = 0;           ///< How many lines a thread has.

  bool is_staged_along_k() const { return comes_along_k && !is_turned; }
};

struct FmaKernel {
  FmaTiling tiling;
  FmaOperand a;
  FmaOperand b;
  int stages = 2;
  int resident = 1;            ///< How many blocks fit a multiprocessor.
  u64 least_shared_bytes = 0;  ///< To keep further blocks out.

  int sums() const { return a.count * b.count; }

  /// A thread's reads of shared memory for each value of k, on average.
  double reads() const;

  /// The entry point in the file `name`.
  Kernel define(std::string name, const Product& product) const;
  Argument argument(const FmaOperand& operand, const Matrices& matrices) const;
};

/// Why `target` cannot run this tiling for every product, if it cannot.
std::optional<std::string> check_fma_tiling(const Target& target, const FmaTiling& tiling);

/// How many blocks a multiprocessor should hold at once, to run `blocks` in rounds of one size.
int evenly_resident(const FmaKernel& kernel, u64 blocks);

/// `kernel` for a launch of `blocks` in all. One that starts early hands its blocks to whichever
/// multiprocessors have room first, so none may have room for more than its share.
FmaKernel spread_evenly(const Target& target, FmaKernel kernel, u64 blocks);

/// For a tiling that passes the check.
FmaKernel fma_kernel(const Target& target, const FmaTiling& tiling, FmaSource a, FmaSource b);

}  // namespace isotach::kernels::cuda
