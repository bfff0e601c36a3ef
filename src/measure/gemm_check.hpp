#pragma once

#include <optional>
#include <span>
#include <string>

#include "kernels/gemm/problem.hpp"
#include "measure/random.hpp"

namespace isotach {

/// Checks every element of `c` = A B against sums in f64 or wider, and names the first bad one.
///
/// A small product is worked out in full. A large one is checked by Freivalds' method: each row of
/// C, weighted at random and summed, must match A (B weights), which costs no more than reading
/// the operands. A row that fails is then worked out in full, and that decides.
template <Real T>
std::optional<std::string> check_product(const GemmProblem& problem, RandomValues<T> a,
                                         RandomValues<T> b, std::span<const T> c, u64 seed);

}  // namespace isotach
