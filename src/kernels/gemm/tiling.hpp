#pragma once

#include <optional>
#include <string>

#include "kernels/gemm/problem.hpp"

namespace isotach::kernels {

/// Tiles are kept, read and multiplied in vectors of four neighbouring rows or columns.
inline constexpr int quad = 4;

/// How the tiled kernel divides a product among groups and threads: its tuning parameters.
struct Tiling {
  // A group computes block_m x block_n elements of C, from block_k columns of A and rows of B at a
  // time. Each of its threads computes thread_m x thread_n of them.
  int block_m = 0;
  int block_n = 0;
  int block_k = 0;
  int thread_m = 0;
  int thread_n = 0;

  // The rest change only how the same work is written. Compilers order instructions and assign
  // registers differently for each, which is worth a tenth of the speed.

  /// The widest load from an operand that is contiguous along k.
  int k_lanes = 1;
  /// Sums are kept as scalars, or as quads, which makes a quarter as much text.
  int sum_lanes = quad;
  /// 1 issues the loads of the next tiles before the barrier, and 0 after it.
  int fetch_early = 0;
  /// 1 skips the loads past the last tile with a branch; 0 clamps them, to keep one basic block.
  int fetch_guarded = 0;
  /// Groups that must fit a compute unit. 0 leaves it to the compiler.
  int resident = 0;

  int thread_rows() const { return block_m / thread_m; }
  int thread_columns() const { return block_n / thread_n; }
  int threads() const { return thread_rows() * thread_columns(); }

  friend auto operator<=>(const Tiling&, const Tiling&) = default;
};

Space tiling_space();
Tiling to_tiling(const Config& config);
Config to_config(const Tiling& tiling);

/// Why a tiling cannot run, if it cannot.
std::optional<std::string> check_tiling(const Target& target, DType type, const Tiling& tiling);

/// Whether a tiling that can run differs from the others, and keeps its sums in registers.
bool is_promising(const Target& target, const RowMajorGemm& problem, const Tiling& tiling);

/// Into how many slices k is best cut, for tiles that fill too little of the device.
u64 slices_for(const Target& target, const RowMajorGemm& problem, const Tiling& tiling);

/// The tiling to use untuned: of a few that fit the device, the one that should finish first.
Tiling default_tiling(const Target& target, const RowMajorGemm& problem);

}  // namespace isotach::kernels
