#pragma once

#include <optional>
#include <string>

#include "kernels/gemm/problem.hpp"

namespace isotach::kernels {

/// Tiles are kept, read and multiplied in vectors of four neighbouring rows or columns.
inline constexpr int quad = 4;

/// How the tiled kernel divides a product among groups and threads: its tuning parameters.
struct Tiling {
  int block_m = 0;  ///< A group computes block_m x block_n elements of C...
  int block_n = 0;
  int block_k = 0;   ///< ...from this many columns of A and rows of B at a time.
  int thread_m = 0;  ///< A thread computes thread_m x thread_n of them.
  int thread_n = 0;
  int k_lanes = 0;   ///< The widest load from an operand that is contiguous along k.
  int resident = 0;  ///< Groups that must fit a compute unit; 0 leaves it to the compiler.
  int prefetch = 0;  ///< 1 reads each step's first fragments before the last step has finished.
  int zorder = 0;
  int scalar_fma = 0;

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

/// The tiling to use untuned: the best that we know for such a device, of those that fit it.
Tiling default_tiling(const Target& target, const RowMajorGemm& problem);

}  // namespace isotach::kernels
