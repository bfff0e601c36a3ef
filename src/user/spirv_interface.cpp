#include "user/spirv_interface.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "user/spirv_types.hpp"

namespace isotach::user::spirv {
namespace {

// Storage classes.
constexpr Word uniform_constant = 0;
constexpr Word uniform = 2;
constexpr Word workgroup = 4;
constexpr Word push_constant = 9;
constexpr Word storage_buffer = 12;

constexpr u64 largest_block = mib;

struct Resource {
  Slot slot;
  const Type* block = nullptr;

  auto place() const { return std::tuple(slot.kind == Slot::Kind::push, slot.set, slot.binding); }
};

std::string describe(const Slot& slot) {
  const std::string name = slot.name.empty() ? "" : fmt::format("'{}' ", slot.name);
  if (slot.kind == Slot::Kind::push) return name + "in its push constants";
  return fmt::format("{}at set {}, binding {}", name, slot.set, slot.binding);
}

Access access_of(const Binary& binary, Id variable, Id block, std::size_t members) {
  const auto is = [&](Decoration decoration) {
    Word decorated = 0;
    while (binary.decoration(block, decoration, decorated)) ++decorated;
    return decorated == members || binary.decoration(variable, decoration).has_value();
  };
  if (is(Decoration::non_writable)) return Access::read;
  return is(Decoration::non_readable) ? Access::write : Access::read_write;
}

/// A buffer's name is its instance's, or else that of its only member, or else its block's.
std::string name_of(const Binary& binary, Id variable, Id block, const Type& type) {
  std::string name = binary.name(variable);
  if (name.empty() && type.members.size() == 1) name = type.members[0].name;
  return name.empty() ? binary.name(block) : name;
}

Resource resource_of(const Binary& binary, const Types& types, const Instruction& variable) {
  const Id id = variable[1];
  const Word storage = variable[2];
  const Id block = binary.definition(variable[0])[2];
  const Type& type = types[block];
  Slot slot{.name = name_of(binary, id, block, type),
            .set = binary.decoration(id, Decoration::descriptor_set).value_or(0),
            .binding = binary.decoration(id, Decoration::binding).value_or(0),
            .access = Access::read};
  if (storage == uniform_constant) {
    binary.refuse(ErrorKind::unsupported,
                  fmt::format("has a texture, image or sampler {}", describe(slot)),
                  "pass its data in a storage buffer");
  }
  if (type.op != Op::type_struct) {
    binary.refuse(ErrorKind::unsupported,
                  fmt::format("has an array of descriptors {}", describe(slot)),
                  "give each buffer a binding of its own");
  }
  // Before SPIR-V 1.3, a storage buffer is a uniform with a decoration.
  if (storage == storage_buffer || binary.decoration(block, Decoration::buffer_block)) {
    slot.access = access_of(binary, id, block, type.members.size());
  } else {
    slot.kind = storage == push_constant ? Slot::Kind::push : Slot::Kind::uniform;
  }
  return {slot, &type};
}

void add_value(const Member& member, CompiledKernel& kernel) {
  const Type& type = *member.type;
  kernel.parameters.push_back(
      {.kind = KernelParameter::Kind::value,
       .name = member.name,
       .type_text = type.text,
       .slot = kernel.module.slots.size(),
       .type = type.number_type,
       .offset = member.offset,
       .bytes = member.bytes(),
       .number_offsets = type.number_type ? member.number_offsets() : std::vector<u64>{}});
}

void add(const Binary& binary, const Resource& resource, CompiledKernel& kernel) {
  const Type& block = *resource.block;
  Slot slot = resource.slot;
  if (slot.kind == Slot::Kind::buffer) {
    kernel.parameters.push_back(
        {.name = slot.name,
         .type_text = block.members.size() == 1 ? block.members[0].type->text : block.text,
         .slot = kernel.module.slots.size(),
         .type = block.number_type,
         .bytes = block.block_bytes});
  } else {
    if (block.block_bytes == 0 || std::max(block.block_bytes, block.numbers) > largest_block) {
      binary.refuse(ErrorKind::unsupported,
                    fmt::format("has a block {} that is empty or over {}", describe(slot),
                                format_bytes(largest_block)),
                    "make it a storage buffer");
    }
    for (const Member& member : block.members) add_value(member, kernel);
    slot.contents.resize(round_up(block.block_bytes, slot.kind == Slot::Kind::push ? 4 : 16));
  }
  kernel.module.slots.push_back(std::move(slot));
}

/// Kernels declare one buffer twice to read it both as floats and as vectors, say.
void add_alias(const Binary& binary, const Resource& alias, CompiledKernel& kernel) {
  Slot& slot = kernel.module.slots.back();
  if (slot.kind != Slot::Kind::buffer || alias.slot.kind != Slot::Kind::buffer) {
    binary.refuse(ErrorKind::unsupported,
                  fmt::format("has two blocks that are not both storage buffers, one being {}",
                              describe(alias.slot)),
                  "give each a binding of its own");
  }
  KernelParameter& parameter = kernel.parameters.back();
  if (slot.access != alias.slot.access) slot.access = Access::read_write;
  if (parameter.type != alias.block->number_type) parameter.type.reset();
  parameter.bytes = std::max(parameter.bytes, alias.block->block_bytes);
}

}  // namespace

CompiledKernel reflect(const Binary& binary, const Entry& entry) {
  const Types types(binary);
  CompiledKernel kernel;
  u64& shared_bytes = kernel.module.shared_bytes;
  std::vector<Resource> resources;
  for (const Instruction& variable : binary.instructions()) {
    if (variable.op != Op::variable) continue;
    const Word storage = variable[2];
    const bool is_used = entry.pointers.contains(variable[1]);
    const bool is_resource = storage == uniform_constant || storage == uniform ||
                             storage == push_constant || storage == storage_buffer;
    if (is_resource && (is_used || entry.is_alone))
      resources.push_back(resource_of(binary, types, variable));
    if (storage == workgroup && is_used)
      shared_bytes =
          saturating_add(shared_bytes, types[binary.definition(variable[0])[2]].shared_bytes);
  }

  std::ranges::stable_sort(resources, {}, &Resource::place);
  for (std::size_t i = 0; i < resources.size(); ++i) {
    if (i != 0 && resources[i].place() == resources[i - 1].place()) {
      add_alias(binary, resources[i], kernel);
    } else {
      add(binary, resources[i], kernel);
    }
  }
  return kernel;
}

}  // namespace isotach::user::spirv
