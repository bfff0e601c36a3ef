#include "ir/fold.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include <fmt/format.h>

namespace isotach::ir {
namespace {

Scalar wrapped(DType type, std::int64_t value) { return {type, static_cast<std::uint32_t>(value)}; }

Folded fold_comparison(Op op, double a, double b) {
  switch (op) {
    case Op::less: return Scalar::of(a < b);
    case Op::less_equal: return Scalar::of(a <= b);
    case Op::greater: return Scalar::of(a > b);
    case Op::greater_equal: return Scalar::of(a >= b);
    case Op::equal: return Scalar::of(a == b);
    default: return Scalar::of(a != b);
  }
}

Folded fold_integers(Op op, DType type, Scalar first, Scalar second) {
  const auto a = static_cast<std::int64_t>(to_double(first));
  const auto b = static_cast<std::int64_t>(to_double(second));
  const u32 a_bits = first.as<u32>();
  const u32 b_bits = second.as<u32>();
  switch (op) {
    case Op::add: return wrapped(type, a + b);
    case Op::subtract: return wrapped(type, a - b);
    case Op::multiply: return Scalar{type, u32{a_bits * b_bits}};
    case Op::divide: return wrapped(type, a / b);
    case Op::remainder: return wrapped(type, a % b);
    case Op::negate: return wrapped(type, -a);
    case Op::abs: return wrapped(type, std::abs(a));
    case Op::min: return wrapped(type, std::min(a, b));
    case Op::max: return wrapped(type, std::max(a, b));
    case Op::bit_and: return Scalar{type, a_bits & b_bits};
    case Op::bit_or: return Scalar{type, a_bits | b_bits};
    case Op::bit_xor: return Scalar{type, a_bits ^ b_bits};
    case Op::bit_not: return Scalar{type, ~a_bits};
    case Op::shift_left: return Scalar{type, a_bits << b_bits};
    case Op::shift_right: return wrapped(type, a >> b);
    default: return {};
  }
}

// A double is wide enough that rounding its result again gives the correctly rounded f32.
Folded fold_reals(Op op, DType type, double a, double b) {
  switch (op) {
    case Op::add: return real_scalar(type, a + b);
    case Op::subtract: return real_scalar(type, a - b);
    case Op::multiply: return real_scalar(type, a * b);
    case Op::divide: return real_scalar(type, a / b);
    case Op::negate: return real_scalar(type, -a);
    case Op::abs: return real_scalar(type, std::abs(a));
    case Op::min: return real_scalar(type, std::fmin(a, b));
    case Op::max: return real_scalar(type, std::fmax(a, b));
    case Op::floor: return real_scalar(type, std::floor(a));
    case Op::sqrt: return real_scalar(type, std::sqrt(a));
    case Op::exp: return real_scalar(type, std::exp(a));
    case Op::log: return real_scalar(type, std::log(a));
    default: return {};
  }
}

Scalar fold_fma(Scalar a, Scalar b, Scalar c) {
  return a.type == DType::f32 ? Scalar::of(std::fma(a.as<f32>(), b.as<f32>(), c.as<f32>()))
                              : Scalar::of(std::fma(a.as<f64>(), b.as<f64>(), c.as<f64>()));
}

Folded fold_cast(const Kernel& kernel, DType to, Scalar from) {
  const double value = to_double(from);
  if (is_real(to)) return real_scalar(to, value);
  const double least = to == DType::i32 ? std::numeric_limits<i32>::min() : 0;
  const bool fits = value > least - 1 && value < least + 0x1p32;
  if (is_real(from.type) && !fits) {
    reject(kernel, fmt::format("{} does not fit {}", value, isotach::name_of(to)),
           "cast a value that is in range");
  }
  return wrapped(to, static_cast<std::int64_t>(value));
}

Folded fold_constants(const Kernel& kernel, const Node& node) {
  const Scalar first = kernel.nodes[node.operands.front()].scalar();
  const Scalar last = kernel.nodes[node.operands.back()].scalar();
  const DType type = node.type.element;
  if (node.op == Op::cast) return fold_cast(kernel, type, first);
  if (node.op == Op::bitcast) return Scalar{type, first.bits};
  if (node.op == Op::fma) return fold_fma(first, kernel.nodes[node.operands[1]].scalar(), last);
  if (node.op == Op::logical_not) return Scalar::of(first.bits == 0);
  if (is_comparison(node.op)) return fold_comparison(node.op, to_double(first), to_double(last));
  if (is_integer(type)) return fold_integers(node.op, type, first, last);
  if (is_real(type)) return fold_reals(node.op, type, to_double(first), to_double(last));
  return {};
}

/// `pack(v[0], v[1], ...)` is `v`.
Folded fold_pack(const Kernel& kernel, const Node& pack) {
  const Node& first = kernel.nodes[pack.operands.front()];
  if (first.op != Op::lane || kernel.nodes[first.operands.front()].type != pack.type) return {};
  for (std::size_t i = 0; i < pack.operands.size(); ++i) {
    const Node& part = kernel.nodes[pack.operands[i]];
    if (part.op != Op::lane || part.immediate != i || part.operands != first.operands) return {};
  }
  return first.operands.front();
}

Folded fold_lane(const Kernel& kernel, const Node& lane) {
  const Node& vector = kernel.nodes[lane.operands.front()];
  if (vector.type.lanes == 1) return lane.operands.front();
  if (vector.op == Op::splat) return vector.operands.front();
  if (vector.op == Op::pack) return vector.operands.at(lane.immediate);
  return {};
}

std::optional<std::uint64_t> constant_bits(const Kernel& kernel, Id id) {
  const Node& node = kernel.nodes[id];
  return node.op == Op::constant ? std::optional(node.immediate) : std::nullopt;
}

// Integers and booleans only: for reals, x + 0 and x * 0 are not what they seem.
Folded fold_identity(const Kernel& kernel, const Node& node) {
  const Id left = node.operands.front();
  const Id right = node.operands.back();
  const auto a = constant_bits(kernel, left);
  const auto b = constant_bits(kernel, right);
  switch (node.op) {
    case Op::add:
    case Op::bit_or:
    case Op::logical_or:
      if (a == 0) return right;
      [[fallthrough]];
    case Op::subtract:
    case Op::shift_left:
    case Op::shift_right:
      if (b == 0) return left;
      return {};
    case Op::multiply:
    case Op::logical_and:
      if (a == 1 || b == 0) return right;
      if (b == 1 || a == 0) return left;
      return {};
    case Op::divide: return b == 1 ? Folded(left) : Folded();
    case Op::remainder: return b == 1 ? Folded(Scalar{node.type.element, 0}) : Folded();
    default: return {};
  }
}

bool has_zero_lane(const Kernel& kernel, Id id) {
  const auto is_zero = [&](Id scalar) { return constant_bits(kernel, scalar) == 0; };
  const Node& node = kernel.nodes[id];
  const bool lists_lanes = node.op == Op::splat || node.op == Op::pack;
  return lists_lanes ? std::ranges::any_of(node.operands, is_zero) : is_zero(id);
}

void reject_undefined(const Kernel& kernel, const Node& node) {
  const auto last = constant_bits(kernel, node.operands.back());
  if ((node.op == Op::divide || node.op == Op::remainder) && is_integer(node.type.element) &&
      has_zero_lane(kernel, node.operands.back())) {
    reject(kernel, "an integer is divided by zero", "check the divisor");
  }
  if ((node.op == Op::shift_left || node.op == Op::shift_right) && last.value_or(0) >= 32) {
    reject(kernel, fmt::format("a 32-bit integer is shifted by {}", last.value_or(0)),
           "shift by 0 to 31");
  }
}

}  // namespace

Folded fold(const Kernel& kernel, const Node& node) {
  reject_undefined(kernel, node);
  const Id first = node.operands.front();
  switch (node.op) {
    case Op::lane: return fold_lane(kernel, node);
    case Op::pack: return node.type.lanes == 1 ? Folded(first) : fold_pack(kernel, node);
    case Op::splat: return node.type.lanes == 1 ? Folded(first) : Folded();
    case Op::select:
      if (const auto taken = constant_bits(kernel, first))
        return node.operands[*taken != 0 ? 1 : 2];
      return {};
    case Op::cast:
    case Op::bitcast:
      if (kernel.nodes[first].type == node.type) return first;
      break;
    default: break;
  }
  const auto is_constant = [&](Id id) { return kernel.nodes[id].op == Op::constant; };
  if (std::ranges::all_of(node.operands, is_constant)) {
    if (Folded folded = fold_constants(kernel, node); folded.index() != 0) return folded;
  }
  return is_real(node.type.element) ? Folded() : fold_identity(kernel, node);
}

}  // namespace isotach::ir
