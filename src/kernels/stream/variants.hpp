#pragma once

#include <vector>

#include "kernels/stream/problem.hpp"
#include "kernels/sycl_variants.hpp"

namespace isotach::kernels {

/// For GPUs: one vector a thread, in the kernel language.
const StreamVariant& vector_stream();

/// For GPUs: dot as a tree of sums whose shape depends only on the length and the device.
const StreamVariant& tree_dot();

/// For the CPU: all six, in SIMD on all threads.
const StreamVariant& simd_stream();

/// Those that `target` can run, the default first.
inline std::vector<const StreamVariant*> variants_for(const Target& target,
                                                      const StreamProblem& problem) {
  if (!target.dialect) return {&simd_stream()};
  if (target.dialect == Dialect::sycl) return sycl_streams(problem.op);
  return {problem.op == StreamOp::dot ? &tree_dot() : &vector_stream()};
}

}  // namespace isotach::kernels
