// Records constants and the operations on values.

#include <algorithm>
#include <bit>
#include <limits>
#include <vector>

#include <fmt/format.h>

#include "base/arithmetic.hpp"
#include "dsl/lanes.hpp"
#include "dsl/recording.hpp"

namespace isotach::detail {
namespace {

using dsl::Recording;

bool holds_exactly(DType type, bool is_negative, u64 magnitude) {
  if (type == DType::u32) return !is_negative && magnitude < (u64{1} << 32U);
  if (type == DType::i32) return magnitude < (u64{1} << 31U) + (is_negative ? 1 : 0);
  const int significant_bits = 64 - std::countl_zero(magnitude) - std::countr_zero(magnitude);
  return significant_bits <=
         (type == DType::f32 ? std::numeric_limits<f32>::digits : std::numeric_limits<f64>::digits);
}

bool is_constant_vector(const ir::Kernel& kernel, ir::Id id) {
  const ir::Node& node = kernel.nodes[id];
  return (node.op == Op::splat || node.op == Op::pack) &&
         std::ranges::all_of(node.operands,
                             [&](ir::Id lane) { return kernel.nodes[lane].op == Op::constant; });
}

/// An operation on constant vectors as one on each lane, since only scalars fold.
ValueId record_lane_by_lane(Recording& recording, const ir::Node& node) {
  std::vector<ValueId> lanes;
  for (int lane = 0; lane < node.type.lanes; ++lane) {
    ir::Node scalar{.op = node.op, .type = {node.type.element}};
    for (const ir::Id vector : node.operands) {
      const ValueId operand = recording.add_folded({.op = Op::lane,
                                                    .type = scalar.type,
                                                    .operands = {vector},
                                                    .immediate = static_cast<u64>(lane)});
      scalar.operands.push_back(operand.index);
    }
    lanes.push_back(recording.add_folded(scalar));
  }
  return record_pack(lanes);
}

}  // namespace

ValueId record_parameter(std::string_view name, DType type) {
  Recording& recording = Recording::current();
  const ValueId value =
      recording.add({.op = Op::parameter, .type = {type}, .name = recording.checked_name(name)});
  recording.kernel().parameters.push_back({.is_buffer = false, .index = value.index});
  return value;
}

ValueId record_constant(Scalar value) {
  return Recording::current().add(
      {.op = Op::constant, .type = {value.type}, .immediate = value.bits});
}

ValueId record_integer(DType type, bool is_negative, u64 magnitude) {
  if (!holds_exactly(type, is_negative, magnitude)) {
    Recording::current().reject(
        fmt::format("{} cannot hold {}{}", name_of(type), is_negative ? "-" : "", magnitude),
        "write a constant of that type");
  }
  if (is_integer(type)) {
    return record_constant({type, static_cast<u32>(is_negative ? 0 - magnitude : magnitude)});
  }
  const auto value = static_cast<double>(magnitude);
  return record_constant(real_scalar(type, is_negative ? -value : value));
}

ValueId record_builtin(Builtin builtin) {
  return Recording::current().add({.op = Op::builtin, .immediate = static_cast<u64>(builtin)});
}

ValueId record_operation(Op op, std::initializer_list<ValueId> operands) {
  Recording& recording = Recording::current();
  ir::Node node{.op = op};
  // A select's condition is the one operand that has no say in the type.
  const std::span<const ValueId> values = std::span(operands).subspan(op == Op::select ? 1 : 0);
  if (op == Op::select) node.operands.push_back(recording.resolve(*operands.begin()));

  node.type = recording.node(values.front()).type;
  for (const ValueId value : values) node.type.lanes = std::max(node.type.lanes, lanes_of(value));
  for (const ValueId value : values) {
    node.operands.push_back(recording.resolve(dsl::with_lanes(value, node.type.lanes)));
  }
  if (ir::is_comparison(op)) node.type.element = DType::boolean;
  const auto is_constant = [&](ir::Id id) { return is_constant_vector(recording.kernel(), id); };
  if (std::ranges::all_of(node.operands, is_constant)) return record_lane_by_lane(recording, node);
  return ir::is_anchored(op) ? recording.add(node) : recording.add_folded(node);
}

ValueId record_conversion(Op op, DType to, ValueId value) {
  Recording& recording = Recording::current();
  return recording.add_folded({.op = op, .type = {to}, .operands = {recording.resolve(value)}});
}

ValueId record_pack(std::span<const ValueId> scalars) {
  Recording& recording = Recording::current();
  const int lanes = dsl::checked_lanes(narrow<int>(scalars.size()));
  ir::Node node{.op = Op::pack, .type = {recording.node(scalars.front()).type.element, lanes}};
  for (const ValueId scalar : scalars) node.operands.push_back(recording.resolve(scalar));
  return recording.add_folded(node);
}

ValueId record_splat(ValueId scalar, int lanes) {
  Recording& recording = Recording::current();
  return recording.add_folded(
      {.op = Op::splat,
       .type = {recording.node(scalar).type.element, dsl::checked_lanes(lanes)},
       .operands = {recording.resolve(scalar)}});
}

ValueId record_lane(ValueId vector, int lane) {
  Recording& recording = Recording::current();
  const Type type = recording.node(vector).type;
  if (lane < 0 || lane >= type.lanes) {
    recording.reject(fmt::format("{} has no lane {}", ir::name_of(type), lane),
                     fmt::format("use a lane from 0 to {}", type.lanes - 1));
  }
  return recording.add_folded({.op = Op::lane,
                               .type = {type.element},
                               .operands = {recording.resolve(vector)},
                               .immediate = static_cast<u64>(lane)});
}

ValueId record_let(std::string_view name, ValueId value) {
  Recording& recording = Recording::current();
  ir::Node let{.op = Op::let,
               .type = recording.node(value).type,
               .operands = {recording.resolve(value)},
               .name = recording.checked_name(name)};
  // A constant stays bare, so that what is computed from it still folds.
  return recording.node(value).op == Op::constant ? value : recording.add(std::move(let));
}

int lanes_of(ValueId value) { return Recording::current().node(value).type.lanes; }

}  // namespace isotach::detail
