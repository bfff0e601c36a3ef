#pragma once

#include <array>

#include "kernels/gemm/cuda/fma_kernel.hpp"

// Which configuration of `fma` is fastest, by a model of its time.
namespace isotach::kernels::cuda {

struct FmaConfig {
  FmaTiling tiling;
  int waves = 0;  ///< k is sliced as long as there are at most so many blocks for a multiprocessor.
  bool copies_a = false;  ///< A is first copied to where it is aligned, and does not lie along k.
  bool copies_b = false;
};

inline constexpr std::array fma_waves{0, 1, 2, 3, 4, 6, 8, 12, 16};

FmaSource source_of_a(const Product& product);
FmaSource source_of_b(const Product& product);

/// Whether a copy would lie any better.
bool gains_by_copy(FmaSource source);

u64 slices_for(const Target& target, const Product& product, const FmaConfig& config);

/// In a multiprocessor's cycles.
double estimated_time(const Target& target, const Product& product, const FmaConfig& config);

FmaConfig fastest_fma_config(const Target& target, const Product& product);

}  // namespace isotach::kernels::cuda
