#pragma once

#include <filesystem>
#include <optional>

#include "kernels/gemm/problem.hpp"
#include "kernels/stream/problem.hpp"

// The tuning store as built-in kernels use it.
namespace isotach::kernels {

/// Stores a measured choice for every problem of this one's class, and returns its file.
/// Throws ErrorKind::file if it cannot be written.
std::filesystem::path store_tuning(const Target& target, const GemmProblem& problem,
                                   const Choice<GemmProblem>& choice, double seconds);
std::filesystem::path store_tuning(const Target& target, const StreamProblem& problem,
                                   const Choice<StreamProblem>& choice, double seconds);

}  // namespace isotach::kernels
