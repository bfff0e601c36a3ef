// The printer's expressions.

#include <charconv>
#include <cmath>
#include <limits>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "emit/printer.hpp"

namespace isotach::emit {
namespace {

/// The fewest digits that read back as `number`. Shader compilers read a literal as a double and
/// then narrow it, so the rare f32 that would round differently, or overflow, gets all its digits.
std::string digits_of(f32 number) {
  const std::string shortest = fmt::to_string(number);
  double wide = 0;
  std::from_chars(shortest.data(), shortest.data() + shortest.size(), wide);
  const bool survives =
      std::abs(wide) <= std::numeric_limits<f32>::max() && static_cast<f32>(wide) == number;
  return survives ? shortest : fmt::to_string(double{number});
}

}  // namespace

using ir::Op;

std::string_view Printer::spelling(Op op) {
  // clang-format off
  switch (op) {
    case Op::add:           return "+";
    case Op::subtract:
    case Op::negate:        return "-";
    case Op::multiply:      return "*";
    case Op::divide:        return "/";
    case Op::remainder:     return "%";
    case Op::bit_and:       return "&";
    case Op::bit_or:        return "|";
    case Op::bit_xor:       return "^";
    case Op::bit_not:       return "~";
    case Op::shift_left:    return "<<";
    case Op::shift_right:   return ">>";
    case Op::less:          return "<";
    case Op::less_equal:    return "<=";
    case Op::greater:       return ">";
    case Op::greater_equal: return ">=";
    case Op::equal:         return "==";
    case Op::not_equal:     return "!=";
    case Op::logical_and:   return "&&";
    case Op::logical_or:    return "||";
    case Op::logical_not:   return "!";
    case Op::min:           return "min";
    case Op::max:           return "max";
    case Op::abs:           return "abs";
    case Op::floor:         return "floor";
    case Op::sqrt:          return "sqrt";
    case Op::exp:           return "exp";
    case Op::log:           return "log";
    case Op::fma:           return "fma";
    case Op::atomic_add:    return "atomicAdd";
    case Op::atomic_min:    return "atomicMin";
    case Op::atomic_max:    return "atomicMax";
    case Op::subgroup_sum:  return "subgroupAdd";
    case Op::subgroup_shuffle_xor: return "subgroupShuffleXor";
    default: internal_error("an operation has no common spelling");
  }
  // clang-format on
}

Printer::Expression Printer::value(ir::Id id) {
  const ir::Node& node = kernel_.nodes[id];
  return node.name.empty() || node.op == Op::parameter ? compute(node) : Expression{node.name};
}

std::string Printer::operand(const ir::Node& node, std::size_t index, Precedence least) {
  Expression expression = value(node.operands.at(index));
  return expression.precedence < least ? fmt::format("({})", expression.text)
                                       : std::move(expression.text);
}

Printer::Expression Printer::call(std::string_view function, const ir::Node& node) {
  std::vector<std::string> arguments(node.operands.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) arguments[i] = operand(node, i);
  return {fmt::format("{}({})", function, fmt::join(arguments, ", "))};
}

std::string Printer::element(const ir::Node& node) {
  std::string text = kernel_.memory_of(node).name;
  const std::size_t indices = node.operands.size() - (node.op == Op::load ? 0 : 1);
  for (std::size_t i = 0; i < indices; ++i) text += fmt::format("[{}]", operand(node, i));
  return text;
}

std::string Printer::update(std::string_view function, const ir::Node& node) {
  const std::string target = element(node);
  return fmt::format("{}({}{}, {})", function, dialect_ == Dialect::glsl ? "" : "&", target,
                     operand(node, node.operands.size() - 1));
}

// WGSL refuses to mix bitwise, shift or logical operators without parentheses, which is also
// kinder to the reader, so all dialects get its rules.
Printer::Expression Printer::infix(const ir::Node& node, Precedence precedence) {
  Precedence left = precedence;
  auto right = static_cast<Precedence>(static_cast<int>(precedence) + 1);
  if (precedence == Precedence::loose) left = right = Precedence::prefix;
  if (precedence == Precedence::comparison) left = right;
  if (precedence == Precedence::logical && kernel_.nodes[node.operands[0]].op != node.op) {
    left = right;
  }
  const std::string first = operand(node, 0, left);
  return {fmt::format("{} {} {}", first, spelling(node.op), operand(node, 1, right)), precedence};
}

Printer::Expression Printer::literal(Scalar scalar) {
  if (scalar.type == DType::boolean) return {scalar.bits != 0 ? "true" : "false"};
  const double number = to_double(scalar);
  const std::string_view suffix = literal_suffix(scalar.type);
  if (!std::isfinite(number)) {
    const Scalar single = scalar.type == DType::f32 ? scalar : real_scalar(DType::f32, number);
    const std::string text = f32_from_bits(fmt::format("{:#x}u", single.bits));
    return {scalar.type == DType::f32 ? text
                                      : fmt::format("{}({})", type_name({scalar.type}), text)};
  }
  if (scalar.type == DType::i32 && scalar.as<i32>() == std::numeric_limits<i32>::min()) {
    return {fmt::format("-2147483647{0} - 1{0}", suffix), Precedence::sum};
  }
  std::string digits =
      scalar.type == DType::f32 ? digits_of(scalar.as<f32>()) : fmt::to_string(number);
  if (is_real(scalar.type) && digits.find_first_of(".e") == std::string::npos) digits += ".0";
  return {digits.append(suffix), std::signbit(number) ? Precedence::prefix : Precedence::primary};
}

Printer::Expression Printer::compute(const ir::Node& node) {
  switch (node.op) {
    case Op::constant: return literal(node.scalar());
    case Op::parameter: return {node.name};
    case Op::builtin: return {builtin(static_cast<ir::Builtin>(node.immediate))};
    case Op::let: return value(node.operands.front());
    case Op::load:
      return shares_words(kernel_.memory_of(node)) ? access_half_word(node)
                                                   : Expression{element(node)};
    case Op::widen:
    case Op::narrow: return convert_half(node);
    case Op::add:
    case Op::subtract: return infix(node, Precedence::sum);
    case Op::multiply:
    case Op::divide:
    case Op::remainder: return infix(node, Precedence::product);
    case Op::bit_and:
    case Op::bit_or:
    case Op::bit_xor:
    case Op::shift_left:
    case Op::shift_right: return infix(node, Precedence::loose);
    case Op::logical_and:
    case Op::logical_or: return infix(node, Precedence::logical);
    case Op::negate:
    case Op::bit_not:
    case Op::logical_not:
      return {fmt::format("{}{}", spelling(node.op), operand(node, 0, Precedence::primary)),
              Precedence::prefix};
    case Op::select: {
      const std::string condition = operand(node, 0, Precedence::logical);
      const std::string if_true = operand(node, 1, Precedence::logical);
      return {
          fmt::format("{} ? {} : {}", condition, if_true, operand(node, 2, Precedence::logical)),
          Precedence::loose};
    }
    case Op::cast:
    case Op::pack:
    case Op::splat: return call(type_name(node.type), node);
    case Op::atomic_add:
    case Op::atomic_min:
    case Op::atomic_max: return {update(spelling(node.op), node)};
    case Op::lane:
      return {fmt::format("{}.{}", operand(node, 0, Precedence::primary), "xyzw"[node.immediate])};
    default:
      return ir::is_comparison(node.op) ? infix(node, Precedence::comparison)
                                        : call(spelling(node.op), node);
  }
}

}  // namespace isotach::emit
