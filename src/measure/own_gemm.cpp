#include "measure/own_gemm.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "measure/guarded_array.hpp"
#include "user/variant.hpp"

namespace isotach {
namespace {

/// The arrays are the fixture's, so only their types and shapes count.
std::vector<std::string> arguments_for(const GemmProblem& problem) {
  const std::string_view type = name_of(problem.type);
  const auto matrix = [&](char name, const Strided& layout) {
    return fmt::format("{}={}[{},{}]:zeros", name, type, layout.rows, layout.columns);
  };
  return {fmt::format("m=u32:{}", problem.m()),
          fmt::format("n=u32:{}", problem.n()),
          fmt::format("k=u32:{}", problem.k()),
          fmt::format("alpha={}:1", type),
          matrix('A', problem.a),
          matrix('B', problem.b),
          fmt::format("beta={}:0", type),
          matrix('C', problem.c)};
}

}  // namespace

Plan OwnGemm::build(const Target& target, const GemmProblem& problem) const {
  user::UserProblem call{launch};
  call.launch.arguments = arguments_for(problem);
  Plan plan;
  try {
    plan = user::UserKernel(kernel).build(target, call, {});
  } catch (const Error& error) {
    // The usual remedy for a signature is to change an --arg, and here there is none to change.
    if (std::string_view(error.problem()).find("' has the signature (") == std::string_view::npos)
      throw;
    throw Error(error.kind(), error.problem(),
                fmt::format("make it take (m, n, k, alpha, A, B, beta, C), with sizes as int or "
                            "unsigned and the rest in {}",
                            name_of(problem.type)));
  }
  // Vulkan and WebGPU drop or clamp a write past a binding's end. With the zone bound too, it
  // shows.
  Binding& c = plan.steps.front().buffers.back();
  c.bytes =
      std::max(c.bytes, std::min(c.bytes + GuardedArray::guard_bytes, target.limits.binding_bytes));
  return plan;
}

}  // namespace isotach
