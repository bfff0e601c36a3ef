#include "user/spirv_types.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace isotach::user::spirv {
namespace {

constexpr int deepest_type = 64;

u64 align(u64 bytes, u64 alignment) {
  return saturating_multiply(ceil_div(bytes, alignment), alignment);
}

std::optional<DType> dtype_of_scalar(const Instruction& type) {
  if (type.op == Op::type_int && type[1] == 32) return type[2] != 0 ? DType::i32 : DType::u32;
  // A further operand names an encoding other than IEEE 754's.
  if (type.op != Op::type_float || type.operands.size() > 2) return std::nullopt;
  if (type[1] == 16) return DType::f16;
  return type[1] == 32 ? DType::f32 : DType::f64;
}

Type describe_scalar(const Instruction& type) {
  const u64 bytes = type.op == Op::type_bool ? 4 : std::max(type[1] / 8, 1U);
  return {.op = type.op,
          .text = scalar_name(type),
          .number_type = dtype_of_scalar(type),
          .numbers = 1,
          .block_bytes = bytes,
          .shared_bytes = bytes,
          .alignment = bytes};
}

/// "u" for a uvec3, "d" for a dmat2.
std::string_view prefix_of(const Type& scalar) {
  static const std::map<std::string_view, std::string_view> prefixes{
      {"bool", "b"},        {"int", "i"},       {"uint", "u"},      {"double", "d"},
      {"float16_t", "f16"}, {"int8_t", "i8"},   {"uint8_t", "u8"},  {"int16_t", "i16"},
      {"uint16_t", "u16"},  {"int64_t", "i64"}, {"uint64_t", "u64"}};
  return prefixes.contains(scalar.text) ? prefixes.at(scalar.text) : "";
}

std::string name_sequence(const Type& type) {
  const Type& element = *type.element;
  if (type.op == Op::type_vector) return fmt::format("{}vec{}", prefix_of(element), type.length);
  if (type.op == Op::type_matrix) {
    return fmt::format("{}mat{}{}", prefix_of(*element.element), type.length,
                       element.length == type.length ? "" : fmt::format("x{}", element.length));
  }
  std::string text = element.text;  // the outermost length is written first
  return text.insert(std::min(text.find('['), text.size()),
                     type.length == 0 ? "[]" : fmt::format("[{}]", type.length));
}

void add_offsets(const Type& type, const Member& member, u64 at, std::vector<u64>& offsets) {
  if (type.numbers == 0) return;
  if (type.op == Op::type_struct) {
    for (const Member& inner : type.members)
      add_offsets(*inner.type, inner, at + inner.offset, offsets);
  } else if (type.op == Op::type_matrix) {
    const u64 run = member.is_row_major ? type.length : type.element->length;
    for (u64 i = 0; i < type.numbers; ++i)
      offsets.push_back(at + i / run * member.matrix_stride + i % run * type.element->stride);
  } else if (type.element != nullptr) {
    for (u64 i = 0; i < type.length; ++i)
      add_offsets(*type.element, member, at + i * type.stride, offsets);
  } else {
    offsets.push_back(at);
  }
}

}  // namespace

std::string scalar_name(const Instruction& type) {
  if (type.op == Op::type_bool) return "bool";
  std::string name = "float";
  if (type.op == Op::type_int) name = type[2] != 0 ? "int" : "uint";
  if (type[1] == 32) return name;
  return name == "float" && type[1] == 64 ? "double" : fmt::format("{}{}_t", name, type[1]);
}

u64 Member::bytes() const {
  if (type->op != Op::type_matrix) return type->block_bytes;
  return matrix_stride * (is_row_major ? type->element->length : type->length);
}

std::vector<u64> Member::number_offsets() const {
  std::vector<u64> offsets;
  add_offsets(*type, *this, offset, offsets);
  std::ranges::sort(offsets);
  return offsets;
}

// A type is defined before its uses, so one pass describes them all.
Types::Types(const Binary& binary) : binary_(binary), values_(evaluate_constants(binary)) {
  for (const Instruction& instruction : binary.instructions()) {
    if (instruction.op < Op::type_bool || instruction.op > Op::type_struct) continue;
    if (types_.emplace(instruction[0], describe(instruction)).first->second.depth > deepest_type) {
      binary.refuse(ErrorKind::unsupported,
                    fmt::format("nests types more than {} deep", deepest_type), "flatten them");
    }
  }
}

const Type& Types::operator[](Id id) const {
  const auto found = types_.find(id);
  return found == types_.end() ? opaque_ : found->second;
}

Type Types::describe(const Instruction& instruction) const {
  switch (instruction.op) {
    case Op::type_bool:
    case Op::type_int:
    case Op::type_float: return describe_scalar(instruction);
    case Op::type_vector:
    case Op::type_matrix:
    case Op::type_array:
    case Op::type_runtime_array: return describe_sequence(instruction);
    case Op::type_struct: return describe_struct(instruction);
    default: return opaque_;
  }
}

u64 Types::length_of(Id constant) const {
  const auto found = values_.find(constant);
  if (found == values_.end()) return 0;
  if (const auto length = static_cast<std::int32_t>(found->second); length < 1) {
    binary_.refuse(ErrorKind::invalid_argument, fmt::format("has an array of length {}", length),
                   "choose constants that make it at least 1");
  }
  return found->second;
}

Type Types::describe_sequence(const Instruction& instruction) const {
  const Type& element = (*this)[instruction[1]];
  Type type{.op = instruction.op,
            .element = &element,
            .number_type = element.number_type,
            .alignment = element.alignment,
            .depth = element.depth + 1};
  if (type.op == Op::type_vector || type.op == Op::type_matrix) {
    type.length = instruction[2];
    type.stride = element.block_bytes;
    const bool has_right_parts =
        type.op == Op::type_matrix ? element.op == Op::type_vector : element.depth == 0;
    if (!has_right_parts) binary_.refuse_as_damaged("a vector or matrix has the wrong parts");
    if (type.op == Op::type_vector) type.alignment *= type.length == 2 ? 2 : 4;
  } else {
    if (type.op == Op::type_array) type.length = length_of(instruction[2]);
    type.stride = binary_.decoration(instruction[0], Decoration::array_stride).value_or(0);
  }
  type.text = name_sequence(type);
  type.numbers = saturating_multiply(type.length, element.numbers);
  type.block_bytes = saturating_multiply(type.length, type.stride);
  type.shared_bytes =
      saturating_multiply(type.length, align(element.shared_bytes, element.alignment));
  return type;
}

Type Types::describe_struct(const Instruction& instruction) const {
  const Id id = instruction[0];
  Type type{.op = instruction.op, .text = binary_.name(id)};
  if (type.text.empty()) type.text = "struct";
  for (Word i = 0; i + 1 < instruction.operands.size(); ++i) {
    const Type& inner = (*this)[instruction[i + 1]];
    const Member& member = type.members.emplace_back(
        Member{.type = &inner,
               .name = binary_.name(id, i),
               .offset = binary_.decoration(id, Decoration::offset, i).value_or(0),
               .matrix_stride = binary_.decoration(id, Decoration::matrix_stride, i).value_or(0),
               .is_row_major = binary_.decoration(id, Decoration::row_major, i).has_value()});
    type.number_type =
        i == 0 || type.number_type == inner.number_type ? inner.number_type : std::nullopt;
    type.numbers = saturating_add(type.numbers, inner.numbers);
    type.block_bytes = std::max(type.block_bytes, saturating_add(member.offset, member.bytes()));
    type.shared_bytes =
        saturating_add(align(type.shared_bytes, inner.alignment), inner.shared_bytes);
    type.alignment = std::max(type.alignment, inner.alignment);
    type.depth = std::max(type.depth, inner.depth + 1);
  }
  return type;
}

}  // namespace isotach::user::spirv
