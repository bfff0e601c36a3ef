#include <algorithm>
#include <array>
#include <functional>
#include <tuple>

#include "base/text.hpp"
#include "explain/spirv/findings.hpp"

namespace isotach::explain::spirv {
namespace {

using user::spirv::Op;

struct Kind {
  std::string_view name;
  std::string_view prefixes;  ///< Of opcodes without their "Op". The first kind to match holds.
};

constexpr std::array opcode_kinds{
    Kind{"branch", "Branch Switch Return FunctionCall Kill"},
    Kind{"", "Label Function Variable Line NoLine LoopMerge SelectionMerge Unreachable Undef Nop"},
    Kind{"load", "Load CooperativeMatrixLoad"},
    Kind{"store", "Store CopyMemory CooperativeMatrixStore"},
    Kind{"matrix", "CooperativeMatrixMulAdd"},
    Kind{"atomic", "Atomic"},
    Kind{"barrier", "ControlBarrier MemoryBarrier"},
    Kind{"convert", "Convert FConvert SConvert UConvert Quantize"},
    Kind{"move",
         "Composite Copy VectorShuffle VectorExtract VectorInsert Phi Select Bitcast Transpose"},
    Kind{"fma", "Fma Dot MatrixTimesVector MatrixTimesMatrix VectorTimesMatrix"},
    Kind{"special", "FDiv FRem FMod"},
    Kind{"float", "F VectorTimesScalar MatrixTimesScalar OuterProduct IsNan IsInf"},
    Kind{"other", "Subgroup Sampled Image"},
    Kind{"integer", "I S U Bit Not Logical Any All AccessChain PtrAccessChain ArrayLength"},
};

/// The same for the functions of GLSL.std.450.
constexpr std::array function_kinds{
    Kind{"", "Debug"},
    Kind{"fma", "Fma"},
    Kind{"special", "Sin Cos Tan Asin Acos Atan Pow Exp Log Sqrt InverseSqrt"},
    Kind{"convert", "Pack Unpack"},
    Kind{"integer", "SAbs SSign SMin SMax SClamp UMin UMax UClamp Find"},
    Kind{"float", "A B C D F I L M N R S T"},
};

std::string_view kind_among(std::span<const Kind> kinds, std::string_view name) {
  for (const Kind& kind : kinds) {
    const auto begins = [&](std::string_view prefix) { return name.starts_with(prefix); };
    if (std::ranges::any_of(split(kind.prefixes, ' '), begins)) return kind.name;
  }
  return "other";
}

bool has_array(const Type& type) {
  return type.op == Op::type_array || std::ranges::any_of(type.members, [](const auto& member) {
           return has_array(*member.type);
         });
}

/// Unoptimised code keeps every variable behind a pointer, but only arrays may end up in memory.
bool is_register(const Code& code, const std::string& pointer) {
  const Space space = code.space_of(pointer);
  return space == Space::built_in ||
         (space == Space::local && !has_array(code.pointee(code.path_of(pointer).root->result)));
}

/// Empty for what is only structure.
std::string_view kind_of(const Code& code, const Statement& statement) {
  if (statement.op == "OpExtInst") return kind_among(function_kinds, statement.operands.at(2));
  const std::string* pointer = pointer_of(statement);
  if (pointer != nullptr && is_register(code, *pointer)) return "move";
  return kind_among(opcode_kinds, std::string_view(statement.op).substr(2));
}

bool is_constant(const Statement& statement) {
  return statement.op.starts_with("OpConstant") || statement.op.starts_with("OpSpecConstant");
}

}  // namespace

InstructionMix instruction_mix(const Code& code) {
  std::map<std::string_view, u64> counts;
  for (const Statement* statement : code.body()) ++counts[kind_of(code, *statement)];
  InstructionMix mix{.listing = "spirv"};
  for (const auto& [kind, count] : counts) {
    if (!kind.empty()) mix.kinds.push_back({std::string(kind), count});
  }
  std::ranges::stable_sort(mix.kinds, std::greater{}, &InstructionCount::count);
  return mix;
}

std::vector<MemoryAccess> memory_accesses(const Code& code) {
  constexpr std::array names{"global", "shared", "local"};
  std::map<std::tuple<Space, bool, u64>, u64> counts;
  for (const Statement* statement : code.body()) {
    const std::string* pointer = pointer_of(*statement);
    if (pointer == nullptr || is_register(code, *pointer)) continue;
    const Space space = code.space_of(*pointer);
    const Type& type = code.pointee(*pointer);
    const bool is_initialiser = space == Space::local && has_array(type);
    if (space > Space::local || is_initialiser) continue;
    for (const Part& part : parts_of(type))
      ++counts[{space, statement->op == "OpStore", part.type->block_bytes}];
  }
  std::vector<MemoryAccess> accesses;
  for (const auto& [key, count] : counts) {
    const auto [space, is_store, bytes] = key;
    accesses.push_back({names.at(static_cast<std::size_t>(space)), is_store, bytes, count});
  }
  return accesses;
}

std::vector<IndexedArray> indexed_arrays(const Code& code, const Flow& flow) {
  struct Use {
    bool is_indexed = false;
    bool is_written = false;
    Dependence index{};
  };
  std::map<const Statement*, Use> uses;
  for (const Statement* statement : code.body()) {
    const std::string* pointer = pointer_of(*statement);
    if (pointer == nullptr || code.space_of(*pointer) != Space::local) continue;
    const Path path = code.path_of(*pointer);
    Use& use = uses[path.root];
    if (statement->op == "OpStore" &&
        !(path.indices.empty() && is_constant(code.definition(statement->operands.at(1))))) {
      use.is_written = true;
    }
    const Type* type = &code.pointee(path.root->result);
    for (const std::string& index : path.indices) {
      if (!has_array(*type)) break;  // a driver picks a vector's lane without memory
      use.is_indexed = use.is_indexed || !code.constant(index);
      use.index.add(flow.dependence(index));
      type = type->element != nullptr ? type->element : code.member(*type, index).type;
    }
  }

  // One variable is several if its function was inlined twice, or if its rows were split apart.
  std::map<user::spirv::Id, IndexedArray> arrays;
  for (const auto& [variable, use] : uses) {
    if (!use.is_indexed || variable->op != "OpVariable") continue;
    const auto id = static_cast<user::spirv::Id>(code.line_of(*variable));
    IndexedArray& array =
        arrays.try_emplace(id, IndexedArray{.variable = id, .is_table = true}).first->second;
    array.bytes = std::max(array.bytes, code.pointee(variable->result).shared_bytes);
    array.index.add(use.index);
    array.is_table = array.is_table && !use.is_written;
  }
  std::vector<IndexedArray> found;
  found.reserve(arrays.size());
  for (const auto& [id, array] : arrays) found.push_back(array);
  return found;
}

}  // namespace isotach::explain::spirv
