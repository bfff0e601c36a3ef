#include "user/spirv.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include <fmt/format.h>

namespace isotach::user::spirv {
namespace {

constexpr std::size_t header_words = 5;
constexpr Word magic = 0x07230203;
constexpr Word oldest_version = 0x10000;
constexpr Word newest_version = 0x10600;

constexpr Word swap_bytes(Word word) {
  return (word << 24U) | ((word & 0xFF00U) << 8U) | ((word >> 8U) & 0xFF00U) | (word >> 24U);
}

}  // namespace

Word Instruction::operator[](std::size_t operand) const {
  if (operand >= operands.size()) binary->refuse_as_damaged("an instruction lacks an operand");
  return operands[operand];
}

std::string Instruction::text(std::size_t operand) const {
  std::string text;
  for (std::size_t i = 0;; ++i) {
    const auto letter = static_cast<char>((*this)[operand + i / 4] >> (8 * (i % 4)));
    if (letter == '\0') return text;
    text += letter;
  }
}

Binary::Binary(std::string file, std::string_view bytes) : file_(std::move(file)) {
  read_words(bytes);
  for (std::span rest = words().subspan(header_words); !rest.empty();) {
    const std::size_t length = rest[0] >> 16U;
    if (length == 0) refuse_as_damaged("an instruction has no length");
    if (length > rest.size()) refuse_as_damaged("it is cut off inside an instruction");
    const Instruction instruction{this, static_cast<Op>(rest[0] & 0xFFFFU),
                                  rest.subspan(1, length - 1)};
    index(instruction);
    instructions_.push_back(instruction);
    rest = rest.subspan(length);
  }
  check_functions();
}

void Binary::read_words(std::string_view bytes) {
  words_.resize(bytes.size() / 4);
  if (!words_.empty()) std::memcpy(words_.data(), bytes.data(), 4 * words_.size());
  if (words_.empty() || (words_[0] != magic && words_[0] != swap_bytes(magic))) {
    refuse(ErrorKind::file, bytes.empty() ? "is empty" : "is not SPIR-V",
           "give the binary that glslc or spirv-as writes, or GLSL in a .comp file");
  }
  if (words_[0] != magic) std::ranges::transform(words_, words_.begin(), swap_bytes);
  if (bytes.size() % 4 != 0 || words_.size() < header_words)
    refuse_as_damaged(fmt::format("it is cut off after {} bytes", bytes.size()));
  if (words_[1] < oldest_version || words_[1] > newest_version) {
    refuse(ErrorKind::unsupported,
           fmt::format("is SPIR-V {}.{}", words_[1] >> 16U, (words_[1] >> 8U) & 0xFFU),
           "compile it to a version from 1.0 to 1.6");
  }
}

void Binary::index(const Instruction& instruction) {
  const auto define = [&](Id id) {
    if (!definitions_.emplace(id, instructions_.size()).second)
      refuse_as_damaged(fmt::format("%{} is defined twice", id));
  };
  const auto operand_or_zero = [&](std::size_t operand) {
    return operand < instruction.operands.size() ? instruction[operand] : 0;
  };
  const Op op = instruction.op;
  if (op == Op::name) {
    names_[{instruction[0], no_member}] = instruction.text(1);
  } else if (op == Op::member_name) {
    names_[{instruction[0], instruction[1]}] = instruction.text(2);
  } else if (op == Op::decorate) {
    decorations_[{instruction[0], no_member, instruction[1]}] = operand_or_zero(2);
  } else if (op == Op::member_decorate) {
    decorations_[{instruction[0], instruction[1], instruction[2]}] = operand_or_zero(3);
  } else if (op >= Op::type_bool && op <= Op::type_pointer) {
    define(instruction[0]);
  } else if ((op >= Op::constant_true && op <= Op::function) || op == Op::variable) {
    define(instruction[1]);
  }
}

// Functions come last, so a module that is cut off between instructions lacks part of one.
void Binary::check_functions() const {
  const auto count = [&](Op op) { return std::ranges::count(instructions_, op, &Instruction::op); };
  const auto lacks_its_function = [&](const Instruction& instruction) {
    const bool is_entry = instruction.op == Op::entry_point;
    if (!is_entry && instruction.op != Op::function_call) return false;
    const Instruction* function = find(instruction[is_entry ? 1 : 2]);
    return function == nullptr || function->op != Op::function;
  };
  if (count(Op::function) == 0 || count(Op::function) != count(Op::function_end) ||
      std::ranges::any_of(instructions_, lacks_its_function)) {
    refuse_as_damaged("it is cut off before the end of its code");
  }
}

const Instruction* Binary::find(Id id) const {
  const auto found = definitions_.find(id);
  return found == definitions_.end() ? nullptr : &instructions_[found->second];
}

const Instruction& Binary::definition(Id id) const {
  const Instruction* found = find(id);
  if (found == nullptr) refuse_as_damaged(fmt::format("%{} is not defined", id));
  return *found;
}

std::string Binary::name(Id id, Word member) const {
  const auto found = names_.find({id, member});
  return found == names_.end() ? "" : found->second;
}

std::optional<Word> Binary::decoration(Id id, Decoration decoration, Word member) const {
  const auto found = decorations_.find({id, member, static_cast<Word>(decoration)});
  if (found == decorations_.end()) return std::nullopt;
  return found->second;
}

void Binary::set_default(Id constant, std::uint64_t bits) {
  Instruction& instruction = instructions_[definitions_.at(constant)];
  const std::size_t length = instruction.operands.size() + 1;
  const std::span words = std::span(words_).subspan(
      static_cast<std::size_t>(instruction.operands.data() - words_.data()) - 1, length);
  if (instruction.op != Op::spec_constant) {
    instruction.op = bits != 0 ? Op::spec_true : Op::spec_false;
    words[0] = (words[0] & 0xFFFF0000U) | static_cast<Word>(instruction.op);
    return;
  }
  for (Word& word : words.subspan(3)) {  // after the opcode, the type and the result
    word = static_cast<Word>(bits);
    bits >>= 32U;
  }
}

void Binary::refuse(ErrorKind kind, std::string_view problem, std::string_view remedy) const {
  throw Error(kind, fmt::format("'{}' {}", file_, problem), remedy);
}

void Binary::refuse_as_damaged(std::string_view why) const {
  refuse(ErrorKind::file, fmt::format("is not valid SPIR-V: {}", why), "compile or copy it again");
}

}  // namespace isotach::user::spirv
