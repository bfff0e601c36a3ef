#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "kernels/gemm/problem.hpp"

namespace isotach {

struct Judgement {
  std::optional<std::string> fault;  ///< It names a bad element, if one stands out.
  double relative_error = 0;         ///< On the sample: |error| / |true result|.
};

/// Judges results of C = A B, for operands of RandomValues, against sums in f64 or wider.
///
/// Every element is checked by Freivalds' method: each block of C, weighted at random and summed,
/// must match what A and B give under the same weights. A block that does not is worked out in
/// full, and that decides. Blocks are as small as the time to read the operands pays for: single
/// elements in a small product, and hundreds in a large one, which is few enough for one bad
/// element to stand out even from the roundings of a 16-bit C.
///
/// Those roundings do hide faults that are slight but everywhere, so a sample of some thousand
/// elements is worked out in full too. Each must be a right sum, rightly rounded, and together they
/// must be no worse than right sums typically are, and must not lack their last terms.
class ProductCheck : Pinned {
 public:
  using Bytes = std::span<const std::byte>;

  /// Does all the costly work. A is made from `seed`, and B from the next.
  static std::unique_ptr<const ProductCheck> make(const GemmProblem& problem, u64 seed);

  virtual Judgement judge(Bytes c) const = 0;
};

}  // namespace isotach
