#include "user/spirv_constants.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "user/spirv_types.hpp"

namespace isotach::user::spirv {
namespace {

std::optional<u64> parse_boolean(std::string_view text) {
  if (text == "1" || text == "true" || text == "True") return 1;
  if (text == "0" || text == "false" || text == "False") return 0;
  return std::nullopt;
}

/// A negative number's sign is extended, as SPIR-V wants.
std::optional<u64> parse_integer(std::string_view text, Word width, bool is_signed) {
  const bool is_negative = text.starts_with('-');
  if (is_negative) text.remove_prefix(1);
  if (text.ends_with('u') || text.ends_with('U')) text.remove_suffix(1);
  const std::optional<u64> size =
      text.starts_with("0x") ? parse_whole<u64>(text.substr(2), 16) : parse_whole<u64>(text);
  const u64 most = overflowed >> (64 - std::clamp(width, 8U, 64U) + (is_signed ? 1 : 0));
  const u64 most_negative = is_signed ? most + 1 : 0;
  if (!size || *size > (is_negative ? most_negative : most)) return std::nullopt;
  return is_negative ? 0 - *size : *size;
}

std::optional<u64> parse_real(std::string_view text, Word width) {
  if (text.ends_with('f') && !text.ends_with("inf")) text.remove_suffix(1);
  if (width == 64) {
    const std::optional<f64> value = parse_whole<f64>(text);
    return value ? std::optional(std::bit_cast<u64>(*value)) : std::nullopt;
  }
  const std::optional<f32> value = parse_whole<f32>(text);
  if (!value) return std::nullopt;
  if (width == 32) return std::bit_cast<Word>(*value);
  const std::uint16_t half = round_to_f16(*value);
  if (std::isinf(widen_f16(half)) && !std::isinf(*value)) return std::nullopt;
  return half;
}

std::optional<u64> parse_value(const Instruction& type, std::string_view text) {
  if (type.op == Op::type_int) return parse_integer(text, type[1], type[2] != 0);
  return type.op == Op::type_float ? parse_real(text, type[1]) : parse_boolean(text);
}

class Specialiser {
 public:
  explicit Specialiser(Binary& binary) : binary_(binary) {
    for (const Instruction& instruction : binary.instructions()) {
      if (instruction.op < Op::spec_true || instruction.op > Op::spec_constant) continue;
      if (const auto number = binary.decoration(instruction[1], Decoration::spec_id))
        constants_[*number].push_back(instruction[1]);
    }
  }

  /// A name that no constant has is a macro, or serves the expressions of the launch.
  void define(const std::string& name, std::string_view value) {
    const std::string origin = fmt::format("{}={}", name, value);
    if (is_constant_id(name)) {
      const std::optional<Word> number = parse_whole<Word>(name);
      if (!number || !constants_.contains(*number)) refuse_id(name);
      set(*number, value, origin);
      return;
    }
    for (const auto& [number, ids] : constants_) {
      if (std::ranges::any_of(ids, [&](Id id) { return binary_.name(id) == name; }))
        set(number, value, origin);
    }
  }

  /// Several constants may share a number, as local_size_x_id and a named constant often do.
  void set(Word number, std::string_view value, const std::string& origin) {
    for (const Id id : constants_[number]) {
      const Instruction& type = binary_.definition(binary_.definition(id)[0]);
      const std::optional<u64> bits = parse_value(type, trim(value));
      if (!bits) {
        binary_.refuse(ErrorKind::invalid_argument,
                       fmt::format("cannot take {}: specialisation constant {} is of type {}",
                                   origin, number, scalar_name(type)),
                       "give a value that this type holds");
      }
      const Setting& earlier = settings_.try_emplace(id, Setting{*bits, origin}).first->second;
      if (earlier.bits != *bits) {
        binary_.refuse(ErrorKind::invalid_argument,
                       fmt::format("has specialisation constant {} set by both {} and {}", number,
                                   earlier.origin, origin),
                       "leave one of them out");
      }
      binary_.set_default(id, *bits);
    }
  }

 private:
  struct Setting {
    u64 bits;
    std::string origin;
  };

  [[noreturn]] void refuse_id(std::string_view name) const {
    std::vector<Word> numbers;
    numbers.reserve(constants_.size());
    for (const auto& constant : constants_) numbers.push_back(constant.first);
    binary_.refuse(
        ErrorKind::invalid_argument, fmt::format("has no specialisation constant {}", name),
        numbers.empty() ? "leave that define out, since it has none"
                        : fmt::format("use one of its ids: {}", fmt::join(numbers, ", ")));
  }

  Binary& binary_;
  std::map<Word, std::vector<Id>> constants_;
  std::map<Id, Setting> settings_;
};

struct GroupSize {
  std::array<Word, 3> axes;
  bool are_ids;
};

GroupSize find_group_size(const Binary& binary, const Entry& entry) {
  constexpr Word local_size = 17;
  constexpr Word local_size_id = 38;
  constexpr Word workgroup_size = 25;
  std::optional<GroupSize> size;
  std::optional<std::array<Id, 3>> built_in;
  for (const Instruction& found : binary.instructions()) {
    const bool is_mode = found.op == Op::execution_mode || found.op == Op::execution_mode_id;
    const bool is_composite = found.op == Op::spec_composite || found.op == Op::constant_composite;
    if (is_mode && found[0] == entry.function &&
        (found[1] == local_size || found[1] == local_size_id))
      size = {{found[2], found[3], found[4]}, found[1] == local_size_id};
    if (!is_composite || binary.decoration(found[1], Decoration::built_in) != workgroup_size)
      continue;
    // Linking leaves several, and drivers then choose among them as they like.
    const std::array axes{found[2], found[3], found[4]};
    if (built_in && *built_in != axes) {
      binary.refuse(
          ErrorKind::unsupported,
          "has several WorkgroupSize constants, each of which binds every entry point",
          "keep the kernels in separate files, or compile them with --target-env=vulkan1.3");
    }
    built_in = axes;
  }
  if (built_in) return {*built_in, true};  // it overrules the execution mode
  if (!size) binary.refuse_as_damaged("it gives no local size");
  return *size;
}

Dim3 evaluate(const Binary& binary, GroupSize size) {
  if (size.are_ids) {
    const Values values = evaluate_constants(binary);
    for (Word& axis : size.axes) axis = values.contains(axis) ? values.at(axis) : 0;
  }
  if (std::ranges::min(size.axes) == 0) {
    binary.refuse(ErrorKind::unsupported,
                  fmt::format("has a local size of {}", fmt::join(size.axes, "x")),
                  "give each axis a literal or a specialisation constant of at least 1");
  }
  return {size.axes[0], size.axes[1], size.axes[2]};
}

std::string to_text(Dim3 size) { return fmt::format("{},{},{}", size.x, size.y, size.z); }

}  // namespace

bool is_constant_id(std::string_view name) {
  return !name.empty() && name.find_first_not_of("0123456789") == std::string_view::npos;
}

Dim3 specialise(Binary& binary, const Entry& entry, const CompileRequest& request) {
  Specialiser specialiser(binary);
  for (const auto& [name, value] : request.defines) specialiser.define(name, value);

  const GroupSize size = find_group_size(binary, entry);
  if (!request.threads) return evaluate(binary, size);

  const Dim3 wanted = *request.threads;
  const std::string origin = "--threads " + to_text(wanted);
  const std::array counts{wanted.x, wanted.y, wanted.z};
  for (std::size_t axis = 0; size.are_ids && axis < counts.size(); ++axis) {
    if (const auto number = binary.decoration(size.axes.at(axis), Decoration::spec_id))
      specialiser.set(*number, std::to_string(counts.at(axis)), origin);
  }
  if (const Dim3 threads = evaluate(binary, size); threads != wanted) {
    binary.refuse(
        ErrorKind::invalid_argument,
        fmt::format("fixes its local size at {}, which {} contradicts", to_text(threads), origin),
        "leave --threads out, or declare the size with local_size_x_id");
  }
  return wanted;
}

}  // namespace isotach::user::spirv
