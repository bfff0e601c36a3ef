#include "emit/usage.hpp"

#include <vector>

namespace isotach::emit {

Usage usage_of(const ir::Kernel& kernel) {
  using ir::Op;
  Usage usage;
  const auto note = [&](ir::Type type) { usage.features.f64 |= type.element == DType::f64; };
  for (const ir::Memory& memory : kernel.memories) note(memory.type);
  for (const ir::Parameter& parameter : kernel.parameters) {
    if (!parameter.is_buffer) note(kernel.nodes[parameter.index].type);
  }

  MatrixUnits& units = usage.features.matrices;
  const lang::FragmentShape& shape = kernel.fragments;
  units = {shape.m, shape.n, shape.k, shape.subgroup_size};
  usage.features.subgroups = units.exist();

  std::vector<bool> seen(kernel.nodes.size());
  for (std::vector<ir::Id> pending = kernel.body; !pending.empty();) {
    const ir::Id id = pending.back();
    pending.pop_back();
    if (seen[id]) continue;
    seen[id] = true;
    const ir::Node& node = kernel.nodes[id];
    for (const auto* children : {&node.operands, &node.body, &node.otherwise}) {
      pending.insert(pending.end(), children->begin(), children->end());
    }
    note(node.type);
    if (node.op == Op::builtin) usage.builtins.insert(static_cast<ir::Builtin>(node.immediate));
    if (node.op == Op::load || node.op == Op::store || ir::is_atomic(node.op) ||
        ir::is_fragment_move(node.op)) {
      usage.memories.insert(node.immediate);
    }
    units.has_bf16 |= node.op == Op::fragment && node.type.element == DType::bf16;
    usage.scalar_parameters |= node.op == Op::parameter;
    usage.features.subgroups |= ir::is_subgroup_operation(node.op);
    usage.unroll_hints |=
        node.op == Op::loop && static_cast<ir::Unroll>(node.immediate) != ir::Unroll::automatic;
  }
  usage.features.subgroups |= usage.builtins.contains(ir::Builtin::subgroup_lane) ||
                              usage.builtins.contains(ir::Builtin::subgroup_size);
  return usage;
}

}  // namespace isotach::emit
