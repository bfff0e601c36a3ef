#include "explain/spirv/indices.hpp"

#include <algorithm>
#include <utility>

namespace isotach::explain::spirv {
namespace {

// Past these an id stands for itself, which bounds the work on a hash or an unrolled recurrence.
constexpr int deepest_expression = 200;
constexpr std::size_t most_terms = 24;
constexpr std::size_t longest_product = 4;

Polynomial unknown(const std::string& id) { return {{{Polynomial::Product{id}, 1U}}}; }

Polynomial operator-(const Polynomial& a, const Polynomial& b) {
  return a + b * Polynomial::of(-1);
}

bool is_small(const Polynomial& polynomial) {
  return polynomial.terms.size() <= most_terms &&
         std::ranges::all_of(polynomial.terms,
                             [](const auto& term) { return term.first.size() <= longest_product; });
}

/// Whether `polynomial | bits` is their sum.
bool has_room_for(const Polynomial& polynomial, std::int64_t bits) {
  return bits >= 0 && std::ranges::all_of(polynomial.terms, [&](const auto& term) {
           return std::cmp_greater(term.second & (0U - term.second), bits);
         });
}

/// The result of a comparison whose left side exceeds its right by `excess`.
std::optional<bool> compare(std::string_view op, std::int64_t excess) {
  if (op.starts_with("OpF")) return std::nullopt;
  if (op.ends_with("LessThan")) return excess < 0;
  if (op.ends_with("LessThanEqual")) return excess <= 0;
  if (op.ends_with("GreaterThan")) return excess > 0;
  if (op.ends_with("GreaterThanEqual")) return excess >= 0;
  if (op == "OpINotEqual") return excess != 0;
  if (op == "OpIEqual") return excess == 0;
  return std::nullopt;
}

}  // namespace

Polynomial Polynomial::of(std::int64_t constant) {
  return Polynomial{} + Polynomial{{{Product{}, static_cast<std::uint32_t>(constant)}}};
}

std::int32_t Polynomial::take(const Product& product) {
  const auto term = terms.extract(product);
  return term.empty() ? 0 : static_cast<std::int32_t>(term.mapped());
}

Polynomial operator+(Polynomial a, const Polynomial& b) {
  for (const auto& [product, factor] : b.terms) a.terms[product] += factor;
  std::erase_if(a.terms, [](const auto& term) { return term.second == 0; });
  return a;
}

Polynomial operator*(const Polynomial& a, const Polynomial& b) {
  Polynomial result;
  for (const auto& [left, left_factor] : a.terms) {
    for (const auto& [right, right_factor] : b.terms) {
      Polynomial::Product product = left;
      product.insert(right.begin(), right.end());
      result.terms[product] += left_factor * right_factor;
    }
  }
  return Polynomial{} + result;
}

Polynomial Indices::of(const std::string& id) {
  if (const auto value = code_.constant(id)) return Polynomial::of(*value);
  // While it is being expanded it stands for itself, which ends any cycle.
  const auto [entry, is_new] = known_.try_emplace(id, unknown(id));
  if (is_new && depth_ < deepest_expression) {
    ++depth_;
    const std::optional<Polynomial> expanded = expand(code_.definition(id));
    --depth_;
    if (expanded && is_small(*expanded)) entry->second = *expanded;
  }
  return entry->second;
}

std::optional<Polynomial> Indices::expand(const Statement& statement) {
  const auto& [result, op, operands] = statement;
  const auto operand = [&](std::size_t place) { return of(statement.operands.at(place)); };
  if (op == "OpIAdd") return operand(1) + operand(2);
  if (op == "OpISub") return operand(1) - operand(2);
  if (op == "OpIMul") return operand(1) * operand(2);
  if (op == "OpBitcast" || op == "OpCopyObject") return operand(1);
  if (op == "OpPhi") return expand_counter(statement);
  if (op == "OpExtInst" && operands.at(2) == "UMin" && is_length(operands.at(4))) return operand(3);
  if (op != "OpShiftLeftLogical" && op != "OpBitwiseOr") return std::nullopt;

  const std::optional<std::int64_t> bits = code_.constant(operands.at(2));
  if (!bits) return std::nullopt;
  if (op == "OpShiftLeftLogical")
    return operand(1) * Polynomial::of(std::int64_t{1} << (*bits & 31));
  if (has_room_for(operand(1), *bits)) return operand(1) + operand(2);
  return std::nullopt;
}

/// A value that each pass of a loop adds the same to.
std::optional<Polynomial> Indices::expand_counter(const Statement& phi) {
  const Cycle* cycle = flow_.cycle_at(flow_.block_of(phi));
  if (cycle == nullptr || phi.operands.size() != 5) return std::nullopt;
  const bool is_start_last = cycle->holds(code_.definition(phi.operands[2]));
  const std::string& start = phi.operands[is_start_last ? 3 : 1];
  // Tint does signed arithmetic on unsigned numbers, so that it wraps.
  const auto uncast = [&](const std::string& id) {
    const Statement& value = code_.definition(id);
    return value.op == "OpBitcast" ? &code_.definition(value.operands.at(1)) : &value;
  };
  const Statement& next = *uncast(phi.operands[is_start_last ? 1 : 3]);
  if (next.op != "OpIAdd" && next.op != "OpISub") return std::nullopt;
  const bool is_on_left = uncast(next.operands.at(1)) == &phi;
  if (!is_on_left && (next.op == "OpISub" || uncast(next.operands.at(2)) != &phi))
    return std::nullopt;
  const Polynomial advance =
      of(next.operands.at(is_on_left ? 2 : 1)) * unknown(cycle->header->result);
  return next.op == "OpIAdd" ? of(start) + advance : of(start) - advance;
}

bool Indices::is_length(const std::string& id) {
  Polynomial limit = of(id);
  limit.take({});
  return std::ranges::all_of(limit.terms, [&](const auto& term) {
    return term.first.size() == 1 && code_.definition(*term.first.begin()).op == "OpArrayLength";
  });
}

std::optional<int> Indices::passes(const Cycle& cycle, const Statement& statement, int most) {
  for (const auto& [branch, is_taken_on] : cycle.exits) {
    const Statement& test = code_.definition(branch->operands[0]);
    if (!compare(test.op, 0).has_value()) continue;
    Polynomial excess = of(test.operands.at(1)) - of(test.operands.at(2));
    const std::int64_t first = excess.take({});
    const std::int64_t step = excess.take({cycle.header->result});
    for (int pass = 0; excess.terms.empty() && pass <= most; ++pass) {
      if (compare(test.op, first + pass * step) == is_taken_on)
        return &statement < branch ? pass + 1 : pass;
    }
  }
  return std::nullopt;
}

}  // namespace isotach::explain::spirv
