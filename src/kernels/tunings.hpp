#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "kernels/gemm/problem.hpp"
#include "kernels/shipped_tunings.hpp"
#include "kernels/stream/problem.hpp"

// The tuning store as built-in kernels use it.
namespace isotach::kernels {

/// Stores a measured choice for every problem of this one's class, and returns its file.
/// Throws ErrorKind::file if it cannot be written.
std::filesystem::path store_tuning(const Target& target, const GemmProblem& problem,
                                   const Choice<GemmProblem>& choice, double seconds);
std::filesystem::path store_tuning(const Target& target, const StreamProblem& problem,
                                   const Choice<StreamProblem>& choice, double seconds);

/// The stored tuning for this problem's class, else the nearest of `shipped`, if it fits the
/// problem and is of a variant that `preference` allows. The values in `preference` are not
/// applied.
std::optional<Choice<GemmProblem>> find_tuning(const Target& target, const GemmProblem& problem,
                                               std::span<const Tuning> shipped = shipped_tunings(),
                                               const Preference& preference = {});
std::optional<Choice<StreamProblem>> find_tuning(
    const Target& target, const StreamProblem& problem,
    std::span<const Tuning> shipped = shipped_tunings(), const Preference& preference = {});

/// The store is read once for each class. This has it read again, as `store_tuning` does.
void forget_tunings();

/// Why `tuning` cannot run on `target`, if it cannot.
std::optional<std::string> check_tuning(const Tuning& tuning, const Target& target);

/// Why it cannot run on any device of its back end.
std::optional<std::string> check_tuning(const Tuning& tuning);

/// The same as the first, but the kernel must also be the one that was measured.
std::optional<std::string> check_stored_tuning(const Tuning& tuning, const Target& target);

}  // namespace isotach::kernels
