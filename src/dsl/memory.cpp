// Records buffers, shared arrays and variables, and their loads and stores.

#include <algorithm>

#include <fmt/format.h>

#include "base/arithmetic.hpp"
#include "dsl/lanes.hpp"
#include "dsl/recording.hpp"

namespace isotach::detail {
namespace {

using dsl::Recording;

void check_indices(const Recording& recording, const ir::Memory& array,
                   std::span<const ValueId> indices) {
  if (indices.size() != array.extents.size()) {
    recording.reject(fmt::format("{} has {} dimensions but is given {} indices", array.name,
                                 array.extents.size(), indices.size()),
                     "give one index for each");
  }
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    const ir::Node& index = recording.node(indices[axis]);
    if (index.op != Op::constant || index.immediate < array.extents[axis]) continue;
    recording.reject(fmt::format("index {} is past the end of {}, whose dimension {} has {}",
                                 index.immediate, array.name, axis, array.extents[axis]),
                     "enlarge the array or correct the index");
  }
}

/// A store or an atomic on the element that `load` names.
ir::Node update(Op op, ValueId load, ValueId value) {
  Recording& recording = Recording::current();
  ir::Node node = recording.node(load);
  if (node.op == Op::widen) node = recording.kernel().nodes[node.operands.front()];
  node.op = op;
  value = dsl::with_lanes(value, node.type.lanes);
  if (is_half(node.type.element)) value = record_narrowing(node.type.element, value);
  node.operands.push_back(recording.resolve(value));
  return node;
}

}  // namespace

MemoryId record_buffer(std::string_view name, Type type, Access access) {
  Recording& recording = Recording::current();
  const MemoryId buffer =
      recording.add(ir::Memory{ir::Space::buffer, recording.checked_name(name), type, access});
  recording.kernel().parameters.push_back({.is_buffer = true, .index = buffer.index});
  return buffer;
}

void record_buffer_lanes(MemoryId buffer, int lanes) {
  Recording& recording = Recording::current();
  ir::Memory& memory = recording.kernel().memories[recording.resolve(buffer)];
  if (memory.type.lanes != 0) {
    recording.reject(fmt::format("set_lanes is called twice on {}", memory.name), "call it once");
  }
  memory.type.lanes = dsl::checked_lanes(lanes);
}

MemoryId record_shared(std::string_view name, Type type, std::span<const int> extents,
                       int padding) {
  Recording& recording = Recording::current();
  if (extents.empty() || std::ranges::min(extents) < 1 || padding < 0 || type.lanes == 0) {
    recording.reject(fmt::format("the shared array {} has no definite size", name),
                     "give it positive extents, padding of 0 or more, and a type such as f32x4");
  }
  ir::Memory array{ir::Space::shared, recording.checked_name(name), type};
  array.extents.assign(extents.begin(), extents.end());
  array.extents.back() += static_cast<std::uint32_t>(padding);
  return recording.add(std::move(array));
}

MemoryId record_variable(std::string_view name, ValueId first_value) {
  Recording& recording = Recording::current();
  const Type type = recording.node(first_value).type;
  const MemoryId variable =
      recording.add(ir::Memory{ir::Space::variable, recording.checked_name(name), type});
  recording.add({.op = Op::declare,
                 .type = type,
                 .operands = {recording.resolve(first_value)},
                 .immediate = variable.index});
  return variable;
}

ValueId record_narrowing(DType to, ValueId value) {
  Recording& recording = Recording::current();
  const ir::Node& wide = recording.node(value);
  // So a copy moves only bits, and nothing waits for a load until its value is computed with.
  if (wide.op == Op::widen && recording.kernel().nodes[wide.operands.front()].type.element == to)
    return {value.trace, wide.operands.front()};
  return recording.add(
      {.op = Op::narrow, .type = {to, wide.type.lanes}, .operands = {value.index}});
}

ValueId record_load(MemoryId memory, std::initializer_list<ValueId> indices) {
  Recording& recording = Recording::current();
  const ir::Memory& source = recording.kernel().memories[recording.resolve(memory)];
  if (source.type.lanes == 0) {
    recording.reject(fmt::format("{} is used before it has a number of lanes", source.name),
                     "call set_lanes on it first");
  }
  if (source.space == ir::Space::shared) check_indices(recording, source, indices);
  ir::Node node{.op = Op::load, .type = source.type, .immediate = memory.index};
  for (const ValueId index : indices) node.operands.push_back(recording.resolve(index));
  const ValueId load = recording.add(std::move(node));
  if (!is_half(source.type.element)) return load;
  return recording.add(
      {.op = Op::widen, .type = {DType::f32, source.type.lanes}, .operands = {load.index}});
}

void record_store(ValueId load, ValueId value) {
  Recording::current().add(update(Op::store, load, value));
}

ValueId record_atomic(Op op, ValueId load, ValueId value) {
  Recording& recording = Recording::current();
  ir::Memory& memory = recording.kernel().memories[recording.node(load).immediate];
  if (memory.access != Access::read_write) {
    recording.reject(fmt::format("an atomic reads the Out buffer {}", memory.name),
                     "declare it InOut");
  }
  memory.is_atomic = true;
  return recording.add(update(op, load, value));
}

}  // namespace isotach::detail
