#include "user/wgsl_types.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include <fmt/format.h>

namespace isotach::user::wgsl {
namespace {

u64 aligned(u64 bytes, u64 alignment) {
  return saturating_multiply(ceil_div(bytes, alignment), alignment);
}

/// The digit at `name[at]`, if it is one that a vector's size can be, or else 0.
u64 extent_at(std::string_view name, std::size_t at) {
  return at < name.size() && name[at] >= '2' && name[at] <= '4' ? static_cast<u64>(name[at] - '0')
                                                                : 0;
}

}  // namespace

u64 Type::stride() const { return aligned(element->bytes, element->alignment); }

void list_numbers(const Type& type, u64 offset, std::vector<u64>& offsets) {
  if (type.kind == Type::Kind::scalar || type.kind == Type::Kind::atomic) offsets.push_back(offset);
  for (u64 i = 0; i < type.count; ++i)
    list_numbers(*type.element, offset + i * type.stride(), offsets);
  for (const Type::Member& member : type.members)
    list_numbers(*member.type, offset + member.offset, offsets);
}

const Type& Types::resolve(Span span, std::size_t depth) {
  const Tokens& tokens = module_.tokens;
  const auto bound = [&](std::size_t reached) {
    if (reached <= most_nesting) return;
    tokens.fail(span.begin,
                fmt::format("a type contains itself, or nests over {} deep", most_nesting),
                "flatten it");
  };
  bound(depth);
  const bool is_name = span.end == span.begin + 1;
  const bool is_template =
      span.end > span.begin + 3 && tokens[span.begin + 1] == "<" && tokens[span.end - 1] == ">";
  const Type* type = nullptr;
  if (const Declaration* declaration = module_.find(tokens[span.begin])) {
    const bool is_type = declaration->kind == Declaration::Kind::alias ||
                         declaration->kind == Declaration::Kind::structure;
    if (is_name && is_type) type = &declared(*declaration, depth + 1);
  } else if (is_name || is_template) {
    type = predeclared(tokens[span.begin], tokens.split({span.begin + 2, span.end - 1}), depth + 1);
  }
  if (type == nullptr) {
    tokens.fail(span.begin,
                fmt::format("'{}' is not a type that memory can hold", tokens.text_of(span)),
                "use a scalar, a vector, a matrix, an atomic, an array or a struct");
  }
  bound(type->depth);  // a type that was resolved earlier adds its depth without any recursion
  return *type;
}

const Type& Types::declared(const Declaration& declaration, std::size_t depth) {
  if (const auto found = declared_.find(&declaration); found != declared_.end())
    return *found->second;
  const Type& type = declaration.kind == Declaration::Kind::alias ? resolve(declaration.type, depth)
                                                                  : structure(declaration, depth);
  declared_.emplace(&declaration, &type);
  return type;
}

const Type& Types::structure(const Declaration& declaration, std::size_t depth) {
  const Tokens& tokens = module_.tokens;
  if (declaration.members.empty())
    tokens.fail(declaration.name_at, fmt::format("'{}' is empty", declaration.name),
                "add a member");
  Type whole{.kind = Type::Kind::structure, .text = declaration.name};
  for (const Named& member : declaration.members) {
    const Type& type = resolve(member.type, depth);
    const u64 alignment = constants_.attribute(member, "align", 1).value_or(type.alignment);
    const std::optional<u64> size = constants_.attribute(member, "size", 1);
    const u64 bytes = size.value_or(type.bytes);
    if (!std::has_single_bit(alignment) || bytes < type.bytes) {
      tokens.fail(member.name_at,
                  fmt::format("'{}' has @align({}) and @size({})", member.name, alignment, bytes),
                  fmt::format("align it to a power of two, in {} bytes or more", type.bytes));
    }
    const u64 offset = aligned(whole.bytes, alignment);
    whole.numbers =
        whole.members.empty() || whole.numbers == type.numbers ? type.numbers : std::nullopt;
    whole.alignment = std::max(whole.alignment, alignment);
    whole.bytes = saturating_add(offset, bytes);
    whole.is_runtime_sized = whole.is_runtime_sized || type.is_runtime_sized;
    whole.depth = std::max(whole.depth, type.depth + 1);
    whole.members.push_back({member.name, offset, &type});
  }
  whole.bytes = aligned(whole.bytes, whole.alignment);
  return types_.emplace_back(std::move(whole));
}

const Type* Types::predeclared(std::string_view name, const std::vector<Span>& arguments,
                               std::size_t depth) {
  using Kind = Type::Kind;
  if (const auto number = number_type_named(name))
    return arguments.empty() ? &scalar(Kind::scalar, *number) : nullptr;
  if (name == "array" && (arguments.size() == 1 || arguments.size() == 2)) {
    const Type& element = resolve(arguments[0], depth);
    if (arguments.size() == 1)
      return &sequence(Kind::array, fmt::format("array<{}>", element.text), element, 0);
    const u64 count = constants_.count(arguments[1], 1);
    return &sequence(Kind::array, fmt::format("array<{}, {}>", element.text, count), element,
                     count);
  }

  const bool is_vector = name.starts_with("vec") && extent_at(name, 3) != 0;
  const bool is_matrix = name.starts_with("mat") && extent_at(name, 3) != 0 &&
                         extent_at(name, 5) != 0 && name[4] == 'x';
  if (!is_vector && !is_matrix && !name.starts_with("atomic")) return nullptr;
  const std::optional<NumberType> number =
      number_argument(name.substr(is_vector ? 4 : 6), arguments, depth);
  if (!number) return nullptr;
  if (!is_vector && !is_matrix) return &scalar(Kind::atomic, *number);

  const u64 rows = extent_at(name, is_vector ? 3 : 5);
  const Type& column = sequence(Kind::vector, fmt::format("vec{}<{}>", rows, name_of(*number)),
                                scalar(Kind::scalar, *number), rows);
  if (is_vector) return &column;
  return &sequence(Kind::matrix, fmt::format("{}<{}>", name.substr(0, 6), name_of(*number)), column,
                   extent_at(name, 3));
}

std::optional<NumberType> Types::number_argument(std::string_view suffix,
                                                 const std::vector<Span>& arguments,
                                                 std::size_t depth) {
  if (arguments.empty()) return number_type_suffixed(suffix);
  if (!suffix.empty() || arguments.size() != 1) return std::nullopt;
  return number_type_named(resolve(arguments[0], depth).text);
}

const Type& Types::scalar(Type::Kind kind, NumberType number) {
  const std::string name(name_of(number));
  return types_.emplace_back(
      Type{.kind = kind,
           .text = kind == Type::Kind::atomic ? fmt::format("atomic<{}>", name) : name,
           .numbers = number,
           .alignment = size_of(number),
           .bytes = size_of(number)});
}

const Type& Types::sequence(Type::Kind kind, std::string text, const Type& element, u64 count) {
  Type type{.kind = kind,
            .text = std::move(text),
            .numbers = element.numbers,
            .is_runtime_sized = count == 0 || element.is_runtime_sized,
            .depth = element.depth + 1,
            .element = &element,
            .count = count};
  type.bytes = saturating_multiply(type.stride(), std::max<u64>(count, 1));
  type.alignment = kind == Type::Kind::vector ? std::bit_ceil(type.bytes) : element.alignment;
  return types_.emplace_back(std::move(type));
}

}  // namespace isotach::user::wgsl
