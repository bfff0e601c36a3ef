#include "user/spirv_constants.hpp"

namespace isotach::user::spirv {
namespace {

std::optional<std::int64_t> divide(Op op, std::int64_t a, std::int64_t b) {
  if (b == 0) return std::nullopt;
  if (op == Op::unsigned_divide || op == Op::signed_divide) return a / b;
  return op == Op::signed_modulo ? (a % b + b) % b : a % b;
}

/// Its low 32 bits are the result.
std::optional<std::int64_t> apply(Op op, Word a, Word b) {
  const std::int64_t signed_a = static_cast<std::int32_t>(a);
  const std::int64_t signed_b = static_cast<std::int32_t>(b);
  switch (op) {
    case Op::negate: return -signed_a;
    case Op::bitwise_not: return ~a;
    case Op::logical_not: return a == 0;
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::unsigned_divide:
    case Op::unsigned_modulo: return divide(op, a, b);
    case Op::signed_divide:
    case Op::signed_remainder:
    case Op::signed_modulo: return divide(op, signed_a, signed_b);
    case Op::shift_left: return a << (b % 32);
    case Op::shift_right: return a >> (b % 32);
    case Op::shift_right_signed: return signed_a >> (b % 32);
    case Op::logical_or:
    case Op::bitwise_or: return a | b;
    case Op::logical_and:
    case Op::bitwise_and: return a & b;
    case Op::bitwise_xor: return a ^ b;
    case Op::equal: return a == b;
    case Op::not_equal: return a != b;
    case Op::unsigned_greater: return a > b;
    case Op::unsigned_at_least: return a >= b;
    case Op::unsigned_less: return a < b;
    case Op::unsigned_at_most: return a <= b;
    case Op::signed_greater: return signed_a > signed_b;
    case Op::signed_at_least: return signed_a >= signed_b;
    case Op::signed_less: return signed_a < signed_b;
    case Op::signed_at_most: return signed_a <= signed_b;
    default: return std::nullopt;
  }
}

std::optional<Word> value_of(const Values& values, Id id) {
  const auto found = values.find(id);
  if (found == values.end()) return std::nullopt;
  return found->second;
}

std::optional<Word> fold(const Instruction& operation, const Values& values) {
  const auto op = static_cast<Op>(operation[2]);
  if (op == Op::composite_extract) {
    const Instruction* whole = operation.binary->find(operation[3]);
    if (whole == nullptr || operation.operands.size() != 5 ||
        (whole->op != Op::spec_composite && whole->op != Op::constant_composite)) {
      return std::nullopt;
    }
    return value_of(values, (*whole)[std::size_t{2} + operation[4]]);
  }
  const std::optional<Word> first = value_of(values, operation[3]);
  if (!first) return std::nullopt;
  if (op == Op::select) return value_of(values, operation[*first != 0 ? 4 : 5]);
  const std::optional<Word> last = value_of(values, operation.operands.back());
  if (!last) return std::nullopt;
  const std::optional<std::int64_t> result = apply(op, *first, *last);
  if (!result) return std::nullopt;
  return static_cast<Word>(*result);
}

}  // namespace

// A constant is defined before its uses, so one pass finds them all.
Values evaluate_constants(const Binary& binary) {
  Values values;
  for (const Instruction& instruction : binary.instructions()) {
    const Op op = instruction.op;
    if (op == Op::constant_true || op == Op::spec_true) {
      values[instruction[1]] = 1;
    } else if (op == Op::constant_false || op == Op::spec_false) {
      values[instruction[1]] = 0;
    } else if (op == Op::constant || op == Op::spec_constant) {
      if (instruction.operands.size() == 3) values[instruction[1]] = instruction[2];
    } else if (op == Op::spec_operation) {
      if (const auto value = fold(instruction, values)) values[instruction[1]] = *value;
    }
  }
  return values;
}

}  // namespace isotach::user::spirv
