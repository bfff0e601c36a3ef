#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "backends/opencl/reflection.hpp"

// A driver names a parameter's type as the source does. What stands behind a typedef, and how large
// a struct is, only the compiler knows. A probe asks it: empty kernels that never run, whose
// required group sizes are the answers.
namespace isotach::user {

/// What a compiler's log calls the probe, and what the names of its kernels start with.
inline constexpr std::string_view type_probe = "isotach_type_probe";

struct OpenClType {
  std::string name;  ///< The language's own for it, where there is one.
  u64 bytes = 0;
  std::optional<DType> numbers{};
  u64 lanes = 1;
};

/// A type to ask about. What a pointer points to may have no size.
struct TypeQuestion {
  std::string name;
  bool needs_size = false;

  friend auto operator<=>(const TypeQuestion&, const TypeQuestion&) = default;
};

using TypeQuestions = std::set<TypeQuestion>;

/// A scalar, a vector or sampler_t.
std::optional<OpenClType> built_in_type(std::string_view name);

/// Source to put after the user's.
std::string probe_for(const TypeQuestions& questions, bool has_f64);

/// The answer to one of `questions`, from a program that has their probe.
OpenClType probed_type(const opencl::Reflection& program, const TypeQuestions& questions,
                       const TypeQuestion& question);

}  // namespace isotach::user
