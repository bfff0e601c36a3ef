#include "user/spirv_entry.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace isotach::user::spirv {
namespace {

constexpr Word compute_model = 5;

std::string_view describe_model(Word model) {
  constexpr std::array<std::string_view, 7> models{
      "a vertex shader",   "a tessellation shader", "a tessellation shader", "a geometry shader",
      "a fragment shader", "a compute shader",      "an OpenCL kernel"};
  return model < models.size() ? models.at(model) : "a mesh or ray-tracing shader";
}

void add_pointers(const Instruction& instruction, std::set<Id>& pointers) {
  switch (instruction.op) {
    case Op::store:
    case Op::atomic_store: pointers.insert(instruction[0]); break;
    case Op::copy_memory: pointers.insert({instruction[0], instruction[1]}); break;
    case Op::load:
    case Op::access_chain:
    case Op::in_bounds_access_chain:
    case Op::pointer_access_chain:
    case Op::array_length:
    case Op::copy_object:
    case Op::atomic_float_add: pointers.insert(instruction[2]); break;
    case Op::function_call:
    case Op::select:
      pointers.insert(instruction.operands.begin(), instruction.operands.end());
      break;
    default:
      if (instruction.op >= Op::atomic_load && instruction.op <= Op::atomic_xor)
        pointers.insert(instruction[2]);
  }
}

std::set<Id> pointers_of(const Binary& binary, Id entry) {
  const std::span all = binary.instructions();
  std::set<Id> pointers;
  std::set<Id> seen{entry};
  for (std::vector<Id> pending{entry}; !pending.empty();) {
    const auto start = static_cast<std::size_t>(&binary.definition(pending.back()) - all.data());
    pending.pop_back();
    for (const Instruction& instruction : all.subspan(start)) {
      if (instruction.op == Op::function_end) break;
      add_pointers(instruction, pointers);
      if (instruction.op == Op::function_call && seen.insert(instruction[2]).second)
        pending.push_back(instruction[2]);
    }
  }
  return pointers;
}

}  // namespace

Entry find_entry(const Binary& binary, std::string_view name) {
  std::map<std::string, Id> kernels;
  std::vector<std::string> names;
  std::optional<Word> other_model;
  std::size_t count = 0;
  for (const Instruction& instruction : binary.instructions()) {
    if (instruction.op != Op::entry_point) continue;
    ++count;
    if (instruction[0] == compute_model) {
      kernels.emplace(names.emplace_back(instruction.text(2)), instruction[1]);
    } else {
      other_model = instruction[0];
    }
  }
  if (names.empty()) {
    binary.refuse(
        ErrorKind::unsupported,
        other_model ? fmt::format("is {}", describe_model(*other_model)) : "has no entry point",
        "give a compute shader for Vulkan");
  }
  const std::string remedy = fmt::format("name one, as in {}:{}", binary.file(), names.front());
  if (name.empty() && names.size() > 1) {
    binary.refuse(ErrorKind::invalid_argument,
                  fmt::format("has several entry points: {}", fmt::join(names, ", ")), remedy);
  }
  const auto found = kernels.find(name.empty() ? names.front() : std::string(name));
  if (found == kernels.end()) {
    binary.refuse(
        ErrorKind::invalid_argument,
        fmt::format("has no compute entry point '{}', only {}", name, fmt::join(names, ", ")),
        remedy);
  }
  return {found->first, found->second, count == 1, pointers_of(binary, found->second)};
}

}  // namespace isotach::user::spirv
