#include "explain/spirv/code.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/text.hpp"

namespace isotach::explain::spirv {
namespace {

using user::spirv::Op;

constexpr u64 most_parts = 64;

void add_parts(const Type& type, u64 offset, std::vector<Part>& parts) {
  if (type.numbers == 0) return;
  if (type.op == Op::type_struct) {
    for (const auto& member : type.members) add_parts(*member.type, offset + member.offset, parts);
  } else if (type.element != nullptr && type.op != Op::type_vector) {
    for (u64 i = 0; i < type.length; ++i) add_parts(*type.element, offset + i * type.stride, parts);
  } else {
    parts.push_back({&type, offset});
  }
}

}  // namespace

std::string_view bytes_of(const Spirv& words) {
  return {reinterpret_cast<const char*>(words.data()), 4 * words.size()};
}

std::vector<Part> parts_of(const Type& type) {
  std::vector<Part> parts;
  if (type.numbers <= most_parts) add_parts(type, 0, parts);
  return parts;
}

user::spirv::Id number_of(const std::string& id) {
  return parse_whole<user::spirv::Id>(std::string_view(id).substr(1)).value_or(0);
}

bool is_access_chain(const Statement& statement) {
  return statement.op == "OpAccessChain" || statement.op == "OpInBoundsAccessChain";
}

const std::string* pointer_of(const Statement& statement) {
  if (statement.op == "OpLoad") return &statement.operands.at(1);
  return statement.op == "OpStore" ? &statement.operands.at(0) : nullptr;
}

Code::Code(const Spirv& words, std::string_view entry)
    : binary_("SPIR-V", bytes_of(words)),
      types_(binary_),
      constants_(user::spirv::evaluate_constants(binary_)),
      statements_(Assembly(binary_.words()).statements) {
  u64 line = 0;
  for (const Statement& statement : statements_) {
    if (statement.op == "OpLine") line = parse_whole<u64>(statement.operands.at(1)).value_or(0);
    if (statement.op == "OpNoLine" || statement.op == "OpLabel") line = 0;
    lines_.push_back(line);
    if (!statement.result.empty()) definitions_.emplace(statement.result, &statement);
  }
  collect_body(fmt::format("%{}", user::spirv::find_entry(binary_, entry).function));
}

void Code::collect_body(const std::string& entry_function) {
  std::set<std::string> seen{entry_function};
  for (std::vector pending{entry_function}; !pending.empty();) {
    const Statement* start = &definition(pending.back());
    pending.pop_back();
    for (const Statement& statement : std::span(start, &statements_.back())) {
      if (statement.op == "OpFunctionEnd") break;
      body_.push_back(&statement);
      if (statement.op == "OpFunctionCall" && seen.insert(statement.operands.at(1)).second)
        pending.push_back(statement.operands[1]);
    }
  }
  std::ranges::sort(body_);
}

const Statement& Code::definition(const std::string& id) const {
  const auto found = definitions_.find(id);
  if (found == definitions_.end()) binary_.refuse_as_damaged(fmt::format("{} is not defined", id));
  return *found->second;
}

std::optional<std::int64_t> Code::constant(const std::string& id) const {
  if (definition(id).op == "OpConstantNull") return 0;
  const auto found = constants_.find(number_of(id));
  if (found == constants_.end()) return std::nullopt;
  return static_cast<std::int32_t>(found->second);
}

u64 Code::line_of(const Statement& statement) const {
  return lines_.at(narrow<std::size_t>(&statement - statements_.data()));
}

Path Code::path_of(const std::string& pointer) const {
  Path path{&definition(pointer)};
  while (is_access_chain(*path.root) || path.root->op == "OpCopyObject") {
    const std::vector<std::string>& operands = path.root->operands;
    const Statement& base = definition(operands.at(1));
    if (&base >= path.root) binary_.refuse_as_damaged("a pointer is used before it is defined");
    path.indices.insert(path.indices.begin(), operands.begin() + 2, operands.end());
    path.root = &base;
  }
  return path;
}

const Statement& Code::type_of(const std::string& id) const {
  const Statement& value = definition(id);
  if (value.operands.empty()) binary_.refuse_as_damaged(fmt::format("{} has no type", id));
  return definition(value.operands[0]);
}

const Type& Code::pointee(const std::string& pointer) const {
  const Statement& type = type_of(pointer);
  return types_[type.op == "OpTypePointer" ? number_of(type.operands.at(1)) : 0];
}

const user::spirv::Member& Code::member(const Type& structure, const std::string& index) const {
  const auto place = static_cast<std::size_t>(constant(index).value_or(-1));
  if (place >= structure.members.size()) binary_.refuse_as_damaged("a pointer leads to no member");
  return structure.members[place];
}

Space Code::space_of(const std::string& pointer) const {
  const Statement& type = type_of(path_of(pointer).root->result);
  if (type.op != "OpTypePointer") return Space::other;
  const std::string& storage = type.operands.at(0);
  // Before SPIR-V 1.3, a storage buffer is a uniform with a decoration.
  if (storage.ends_with("StorageBuffer") ||
      binary_.decoration(number_of(type.operands.at(1)), user::spirv::Decoration::buffer_block)) {
    return Space::global;
  }
  if (storage == "Workgroup") return Space::shared;
  if (storage == "Function" || storage == "Private") return Space::local;
  if (storage == "Uniform" || storage == "PushConstant") return Space::parameter;
  return storage == "Input" ? Space::built_in : Space::other;
}

Spirv simplify(const Spirv& words) {
  Assembly assembly(words);
  const std::string file = assembly.fresh_id();
  std::vector<Statement> marked;
  bool has_file = false;
  for (Statement& statement : assembly.statements) {
    const std::string& op = statement.op;
    if (op == "OpLine" || op == "OpNoLine") continue;
    const bool is_preamble = op == "OpCapability" || op == "OpExtension" ||
                             op == "OpExtInstImport" || op == "OpMemoryModel" ||
                             op == "OpEntryPoint" || op.starts_with("OpExecutionMode");
    if (!is_preamble && !has_file) marked.push_back({file, "OpString", {"\"ids\""}});
    has_file = has_file || !is_preamble;
    if (op == "OpVariable")
      marked.push_back({.op = "OpLine", .operands = {file, statement.result.substr(1), "0"}});
    marked.push_back(std::move(statement));
  }
  assembly.statements = std::move(marked);
  return vulkan::optimise(assembly.assemble());
}

}  // namespace isotach::explain::spirv
