#pragma once

#include <vector>

#include "kernels/gemm/problem.hpp"

namespace isotach::kernels {

/// A part of a GEMM that one launch can do.
struct GemmPiece {
  RowMajorGemm problem;
  /// Whether an earlier piece has begun these sums, so that this one adds to C with a beta of 1.
  bool continues = false;
};

/// Cuts a problem until each piece fits `limits`: its operands within the largest binding and
/// 32-bit indices, and its tiles of `tile_m` x `tile_n` within the largest launch.
/// The pieces must run in order.
std::vector<GemmPiece> split_to_fit(const RowMajorGemm& problem, const Limits& limits, int tile_m,
                                    int tile_n);

}  // namespace isotach::kernels
