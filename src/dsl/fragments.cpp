// Records fragments, and what a subgroup does with them.

#include <isotach/lang/fragment.hpp>

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "dsl/recording.hpp"

namespace isotach::detail {
namespace {

using dsl::Recording;

/// What Vulkan asks of the start of each row or column.
constexpr std::uint32_t row_alignment = 16;

void require_shape(Recording& recording, std::string_view user) {
  if (recording.kernel().fragments.subgroup_size != 0) return;
  recording.reject(fmt::format("{} comes before the shape of fragments is set", user),
                   "call fragment_shape first");
}

struct Place {
  std::uint64_t memory;
  ir::Id index;
};

/// Where `element` is. The load that named it is not itself carried out.
Place place_of(Recording& recording, ValueId element, const ir::Node& fragment) {
  const ir::Node& named = recording.node(element);
  const ir::Node& load =
      named.op == Op::widen ? recording.kernel().nodes[named.operands.front()] : named;
  if (load.op != Op::load || load.operands.size() != 1) {
    recording.reject(
        fmt::format("the fragment {} does not start at an element of a flat array", fragment.name),
        "give it a[i] of a buffer, or tile(i) of a shared array of rank 1");
  }
  return {load.immediate, load.operands.front()};
}

void check_array(Recording& recording, Op op, const ir::Memory& array, const ir::Node& fragment) {
  const DType type = fragment.type.element;
  if (array.type.element != type && array.type.element != DType::u32) {
    recording.reject(fmt::format("the fragment {} holds {}, and {} holds {}", fragment.name,
                                 name_of(type), array.name, name_of(array.type.element)),
                     fmt::format("use an array of {}, or of u32 for its bits", name_of(type)));
  }
  if (op != Op::fragment_load) return;
  if (array.access == Access::write)
    recording.reject(fmt::format("the Out buffer {} is read", array.name), "declare it InOut");
  // Shaders store a single 16-bit number with atomics, and WGSL loads no fragment from those.
  if (ir::size_of(array.type) == 2 && array.access != Access::read) {
    recording.reject(fmt::format("the fragment {} is loaded from the 16-bit InOut buffer {}",
                                 fragment.name, array.name),
                     "declare it In, or as a buffer of vectors");
  }
}

void check_alignment(const Recording& recording, const ir::Memory& array, const ir::Node& count,
                     std::string_view what) {
  if (count.op != Op::constant || count.immediate * ir::size_of(array.type) % row_alignment == 0)
    return;
  recording.reject(fmt::format("a fragment in {} has {} of {}", array.name, what, count.immediate),
                   fmt::format("use a multiple of {} bytes", row_alignment));
}

}  // namespace

ValueId record_fragment(std::string_view name, FragmentRole role, DType type) {
  Recording& recording = Recording::current();
  require_shape(recording, fmt::format("the fragment {}", name));
  return recording.add({.op = Op::fragment,
                        .type = {type},
                        .immediate = static_cast<std::uint64_t>(role),
                        .name = recording.checked_name(name)});
}

void record_fragment_operation(Op op, std::initializer_list<ValueId> operands) {
  Recording& recording = Recording::current();
  ir::Node node{.op = op};
  for (const ValueId operand : operands) node.operands.push_back(recording.resolve(operand));
  recording.add(std::move(node));
}

void record_fragment_move(Op op, ValueId fragment, ValueId first, ValueId stride,
                          lang::Major major) {
  Recording& recording = Recording::current();
  const Place place = place_of(recording, first, recording.node(fragment));
  const ir::Memory& array = recording.kernel().memories[place.memory];
  check_array(recording, op, array, recording.node(fragment));
  check_alignment(recording, array, recording.kernel().nodes[place.index], "an index");
  check_alignment(recording, array, recording.node(stride), "a stride");
  const ValueId by_columns = record_constant(Scalar::of(major == lang::Major::column));
  recording.add({.op = op,
                 .operands = {recording.resolve(fragment), place.index, recording.resolve(stride),
                              by_columns.index},
                 .immediate = place.memory});
}

}  // namespace isotach::detail

namespace isotach::lang {

void fragment_shape(FragmentShape shape) {
  dsl::Recording& recording = dsl::Recording::current();
  if (std::min({shape.m, shape.n, shape.k, shape.subgroup_size}) < 1) {
    recording.reject(fmt::format("its fragments are {}x{}x{} in subgroups of {}", shape.m, shape.n,
                                 shape.k, shape.subgroup_size),
                     "use the shape that Kernel::fragment_shape gives for the device");
  }
  if (recording.kernel().fragments.subgroup_size != 0)
    recording.reject("fragment_shape is called twice", "call it once");
  recording.kernel().fragments = shape;
}

Val<u32> subgroup_index() {
  detail::require_shape(dsl::Recording::current(), "subgroup_index");
  return Val<u32>(detail::record_builtin(detail::Builtin::subgroup_index));
}

}  // namespace isotach::lang
