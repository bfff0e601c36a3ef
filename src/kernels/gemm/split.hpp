#pragma once

#include <array>
#include <vector>

#include "kernels/gemm/problem.hpp"

namespace isotach::kernels {

enum class Axis : std::uint8_t { batch, m, n, k };

u64 extent(const GemmProblem& problem, Axis axis);

/// The problem cut in two along an axis of 2 or more, at the power of two nearest its middle, which
/// keeps tiles whole and vectors aligned. Cut along k, the second still has to be told to add to
/// the first.
std::array<GemmProblem, 2> halves(const GemmProblem& problem, Axis axis);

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

/// Cuts only C, until each piece of it has at most `most_elements` and fits a binding.
std::vector<GemmPiece> split_result(const RowMajorGemm& problem, const Limits& limits,
                                    u64 most_elements);

}  // namespace isotach::kernels
