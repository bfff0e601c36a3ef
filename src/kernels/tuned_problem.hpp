#pragma once

#include <optional>
#include <variant>

#include "kernels/gemm/problem.hpp"
#include "kernels/stream/problem.hpp"
#include "runtime/tuning.hpp"

// Between the problems that kernels solve and the words that a tuning has for them.
namespace isotach::kernels {

/// Nothing if there is no work to tune: no elements, or no product.
std::optional<TunedProblem> tuned_problem(const GemmProblem& problem);
std::optional<TunedProblem> tuned_problem(const StreamProblem& problem);

/// The packed problem that the tuner ran, for a tuning of some GEMM's kind.
GemmProblem measured_gemm(const TunedProblem& problem);

using AnyProblem = std::variant<GemmProblem, StreamProblem>;

/// A small problem of the same kind, which is quick to plan and has the same kernel whatever the
/// shape. Nothing if no problem is of that kind.
std::optional<AnyProblem> sample_of(const TunedProblem& problem);

}  // namespace isotach::kernels
