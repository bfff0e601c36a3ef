#include <algorithm>
#include <set>

#include "explain/wgsl/checks.hpp"
#include "explain/wgsl/definitions.hpp"

namespace isotach::explain {

// All that depends on a counter goes, but for the branch out of the loop. That stays and is never
// taken, so that the blocks, and the phis that name them, are as they were.
Assembly without_counters(Assembly assembly, std::span<const Counter> counters) {
  if (counters.empty()) return assembly;
  const std::string never = assembly.declare("OpConstantFalse " + assembly.declare("OpTypeBool"));
  std::set<std::string> counting;
  for (const Counter& counter : counters) counting.insert(counter.variable);
  const auto is_counting = [&](const std::string& id) { return counting.contains(id); };

  for (Statement& statement : assembly.statements) {
    if (std::ranges::none_of(statement.operands, is_counting)) continue;
    if (statement.op == "OpBranchConditional") statement.operands[0] = never;
    if (!statement.result.empty()) counting.insert(statement.result);
  }
  std::erase_if(assembly.statements, [&](const Statement& statement) {
    return is_counting(statement.result) || std::ranges::any_of(statement.operands, is_counting);
  });
  return assembly;
}

Assembly without_clamps(Assembly assembly, std::span<const Clamp> clamps) {
  std::set<std::string> clamped;
  for (const Clamp& clamp : clamps) clamped.insert(clamp.id);
  const Definitions ids(assembly);
  for (Statement& statement : assembly.statements) {
    if (!clamped.contains(statement.result)) continue;
    const std::string type = statement.operands[0];
    const std::string index = statement.operands[3];
    statement.op = ids.type_of(index) == type ? "OpCopyObject" : "OpBitcast";  // naga's may be i32
    statement.operands = {type, index};
  }
  return assembly;
}

}  // namespace isotach::explain
