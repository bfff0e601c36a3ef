#include "explain/cuda/values.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"

namespace isotach::explain::nvidia {
namespace {

constexpr u64 largest_modulus = 256;
constexpr Residue aligned{largest_modulus, 0};

std::optional<u64> number_in(std::string_view operand) {
  if (operand.ends_with('U')) operand.remove_suffix(1);
  if (operand.starts_with("0x")) return parse_whole<u64>(operand.substr(2), 16);
  const auto number = parse_whole<std::int64_t>(operand);
  return number ? std::optional(static_cast<u64>(*number)) : std::nullopt;
}

/// The largest power of two, up to `largest_modulus`, that divides all the numbers or-ed in `bits`.
Residue reduced(u64 bits, u64 value) {
  bits |= largest_modulus;
  const u64 modulus = bits & (~bits + 1);
  return {modulus, value % modulus};
}

Residue either(Residue a, Residue b) {
  return reduced(a.modulus | b.modulus | (a.remainder - b.remainder), a.remainder);
}

Residue apply(std::string_view operation, Residue a, Residue b) {
  const u64 x = a.remainder;
  const u64 y = b.remainder;
  const u64 both = a.modulus | b.modulus;
  if (operation == "add") return reduced(both, x + y);
  if (operation == "sub") return reduced(both, x - y);
  if (operation == "or") return reduced(both, x | y);
  if (operation == "xor") return reduced(both, x ^ y);
  if (operation == "mul")
    return reduced((a.modulus * b.modulus) | (a.modulus * y) | (b.modulus * x), x * y);
  if (operation == "and") {
    // A bit is unknown if it is so in one, and may be set in the other.
    const u64 open_a = ~(a.modulus - 1);
    const u64 open_b = ~(b.modulus - 1);
    return reduced((open_a & (open_b | y)) | (open_b & x), x & y);
  }
  return is_one_of(operation, "selp min max") ? either(a, b) : Residue{};
}

Facts combined(std::string_view operation, const Facts& a, const Facts& b) {
  const bool scales = operation == "mul";
  return {.residue = apply(operation, a.residue, b.residue),
          .hoped = apply(operation, a.hoped, b.hoped),
          .by_thread = a.by_thread || b.by_thread,
          .by_step = (a.by_step && !(scales && b.by_size)) || (b.by_step && !(scales && a.by_size)),
          .by_size = a.by_size || b.by_size,
          .origin = a.origin ? a.origin : b.origin};
}

Facts constant(u64 value) { return {.residue = reduced(0, value), .hoped = reduced(0, value)}; }

bool is_on_integers(const Instruction& instruction) {
  return instruction.opcode.find(".f") == std::string::npos &&
         instruction.opcode.find(".bf") == std::string::npos && !instruction.has("hi");
}

bool copies(const Instruction& instruction) {
  return is_one_of(instruction.operation(), "mov cvta cvt") && instruction.operands.size() == 2 &&
         !instruction.operands[0].starts_with('{') && is_on_integers(instruction);
}

std::vector<std::string_view> written_by(const Instruction& instruction) {
  if (instruction.operands.empty() || is_one_of(instruction.operation(), "bra call bar barrier"))
    return {};
  const std::string_view first = instruction.operands.front();
  if (first.starts_with('[')) return {};
  return first.starts_with('{') ? split(first.substr(1, first.size() - 2), ',') : split(first, '|');
}

/// "[%rd1+-8]" is "%rd1" and -8.
std::pair<std::string_view, u64> parts_of(std::string_view address) {
  address = address.substr(1, address.size() - 2);
  const std::size_t sign = address.find_first_of("+-");
  if (sign == std::string_view::npos) return {address, 0};
  return {address.substr(0, sign),
          number_in(address.substr(address[sign] == '+' ? sign + 1 : sign)).value_or(0)};
}

}  // namespace

Values::Values(const Routine& routine, std::set<std::string> pointer_parameters)
    : pointer_parameters_(std::move(pointer_parameters)) {
  for (const Instruction& instruction : routine.instructions) {
    for (const std::string_view name : written_by(instruction)) ++writes_[std::string(name)];
    if (instruction.opcode.starts_with("cvta.to.global") && copies(instruction))
      made_global_.insert(instruction.operands[1]);
  }
  // Facts only weaken, so this ends: after a pass or two for each level of loops.
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    for (const Instruction& instruction : routine.instructions) {
      const std::vector<std::string_view> names = written_by(instruction);
      const std::optional<Facts> result = names.empty() ? std::nullopt : result_of(instruction);
      if (!result) continue;
      for (const std::string_view name : names) {
        const auto [known, is_new] = facts_.try_emplace(std::string(name), *result);
        const Facts merged = combined("selp", known->second, *result);
        has_changed = has_changed || is_new || merged != known->second;
        known->second = merged;
      }
    }
  }
  for (const Instruction& instruction : routine.instructions) {
    const std::vector<std::string_view> names = written_by(instruction);
    if (names.size() != 1 || writes_.find(names.front())->second != 1) continue;
    if (auto sum = sum_from(instruction)) sums_.emplace(names.front(), *std::move(sum));
  }
}

bool Values::is_known(std::string_view operand) const {
  return facts_.contains(operand) || !writes_.contains(operand);
}

Facts Values::facts_of(std::string_view operand) const {
  if (const auto found = facts_.find(operand); found != facts_.end()) return found->second;
  if (const auto number = number_in(operand)) return constant(*number);
  if (operand.starts_with("%tid") || operand == "%laneid")
    return {.by_thread = true, .by_step = true};
  if (operand.find_first_of("%{[(0") == 0) return {};
  return {.residue = aligned, .hoped = aligned, .origin = Origin{std::string(operand)}};
}

Facts Values::loaded_by(const Instruction& load) const {
  const std::string source(parts_of(load.operands[1]).first);
  const bool is_pointer =
      pointer_parameters_.contains(source) || made_global_.contains(load.operands[0]);
  if (load.has("param"))
    return {.residue = is_pointer ? aligned : Residue{}, .hoped = aligned, .by_size = !is_pointer};
  const bool by_thread = facts_of(source).by_thread;
  return {.hoped = is_pointer ? aligned : Residue{}, .by_thread = by_thread, .by_step = by_thread};
}

std::optional<Facts> Values::result_of(const Instruction& instruction) const {
  const std::vector<std::string>& operands = instruction.operands;
  const std::string_view operation = instruction.operation();
  if (operation == "ld" && operands.size() > 1) return loaded_by(instruction);
  if (!std::all_of(operands.begin() + 1, operands.end(),
                   [&](const std::string& operand) { return is_known(operand); })) {
    return std::nullopt;
  }
  if (copies(instruction)) return facts_of(operands[1]);
  if (operands.size() < 3 || !is_on_integers(instruction)) {
    Facts result;
    for (std::size_t i = 1; i < operands.size(); ++i)
      result = combined("", result, facts_of(operands[i]));
    return result;
  }
  const Facts a = facts_of(operands[1]);
  const Facts b = facts_of(operands[2]);
  const std::optional<u64> number = number_in(operands[2]);
  if (operation == "shl" && number) return combined("mul", a, constant(u64{1} << (*number % 64)));
  if (operation == "mad" && operands.size() == 4)
    return combined("add", combined("mul", a, b), facts_of(operands[3]));
  Facts result = combined(operation, a, b);
  if (result.origin && number && is_one_of(operands[1], "%SP %SPL"))
    result.origin->offset = *number;
  return result;
}

Values::Sum Values::sum_of(std::string_view operand) const {
  if (const auto found = sums_.find(operand); found != sums_.end()) return found->second;
  const auto number = number_in(operand);
  return number ? Sum{"", *number} : Sum{std::string(operand)};
}

std::string Values::named(const std::string& expression) {
  return fmt::format("#{}",
                     expressions_.try_emplace(expression, expressions_.size()).first->second);
}

std::optional<Values::Sum> Values::sum_from(const Instruction& instruction) {
  const std::vector<std::string>& operands = instruction.operands;
  if (copies(instruction)) return sum_of(operands[1]);
  if (operands.size() < 3 || !is_on_integers(instruction)) return std::nullopt;
  const auto plus = [&](const Sum& a, const Sum& b) {
    const auto [low, high] = std::minmax(a.base, b.base);
    return Sum{low.empty() ? high : named(low + '+' + high), a.offset + b.offset};
  };
  const auto times = [&](const Sum& a, u64 factor) {
    return Sum{a.base.empty() ? "" : named(fmt::format("{}*{}", a.base, factor)),
               a.offset * factor};
  };
  const std::string_view operation = instruction.operation();
  const Sum a = sum_of(operands[1]);
  const Sum b = sum_of(operands[2]);
  if (operation == "add") return plus(a, b);
  if (!b.base.empty()) return std::nullopt;
  if (operation == "mul") return times(a, b.offset);
  if (operation == "shl") return times(a, u64{1} << (b.offset % 64));
  if (operation == "mad" && operands.size() == 4)
    return plus(times(a, b.offset), sum_of(operands[3]));
  // Setting bits that are known to be clear is how a compiler adds 1 to 4 * i.
  const Residue low_bits = facts_of(operands[1]).residue;
  if (operation == "or" && b.offset < low_bits.modulus && (b.offset & low_bits.remainder) == 0)
    return plus(a, b);
  return std::nullopt;
}

std::optional<Address> Values::address_of(const Instruction& access) const {
  if (!is_one_of(access.operation(), "ld st") || access.operands.size() < 2) return std::nullopt;
  const std::string& operand = access.operands[access.operation() == "ld" ? 1 : 0];
  if (!operand.starts_with('[')) return std::nullopt;
  const auto [name, offset] = parts_of(operand);
  const Sum sum = sum_of(name);
  return Address{.base = sum.base,
                 .offset = static_cast<std::int64_t>(sum.offset + offset),
                 .facts = combined("add", facts_of(name), constant(offset))};
}

}  // namespace isotach::explain::nvidia
