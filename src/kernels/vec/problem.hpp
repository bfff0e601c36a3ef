#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "kernels/vec/workloads.hpp"
#include "runtime/plan.hpp"

namespace isotach::kernels::vec {

/// How many floats each of the three operands has.
struct WorkTraits {
  Work work;
  std::string_view name;
  u64 a_per_element;
  u64 b_per_element;  ///< 0 if it is a matrix, or unused.
  u64 out_per_element;
};

inline constexpr std::array<WorkTraits, 7> all_work{{
    {Work::transform, "vec-transform", 4, 0, 4},
    {Work::dot, "vec-dot", 4, 4, 1},
    {Work::cross, "vec-cross", 4, 4, 4},
    {Work::loop, "vec-loop", 4, 0, 1},
    {Work::early_exit, "vec-early-exit", 4, 0, 1},
    {Work::vertex_aos, "vec-vertex-aos", 8, 0, 8},
    {Work::vertex_soa, "vec-vertex-soa", 8, 0, 8},
}};

enum class Library : std::uint8_t { isotach, float4, glm, aligned_glm };

/// One workload on `size` elements, as one library does it. Its plans take a, b and out.
struct Problem {
  /// Indices are 32-bit, and a vertex has eight floats.
  static constexpr u64 most_size = u64{1} << 28U;

  WorkTraits traits;
  u64 size = 0;
  Library library = Library::isotach;
  bool by_reference = false;

  /// In floats. The last loops run past the last element.
  std::array<u64, 3> operand_sizes() const {
    return {traits.a_per_element * size + u64{4} * loop_steps * loop_stride,
            traits.b_per_element != 0 ? traits.b_per_element * size : 16,
            traits.out_per_element * size};
  }

  std::vector<Binding> bindings() const {
    std::vector<Binding> all;
    for (const u64 floats : operand_sizes())
      all.push_back({narrow<int>(all.size()), 0, floats * sizeof(float)});
    return all;
  }
};

/// Throws ErrorKind::unsupported for GLM, if this build did not find it.
Plan plan_on_cpu(const Problem& problem);

}  // namespace isotach::kernels::vec
