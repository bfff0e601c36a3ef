#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "user/wgsl_rewrite.hpp"

namespace isotach::user::wgsl {
namespace {

using Kind = Declaration::Kind;

constexpr std::size_t most_filled_bytes = 32 * mib;

/// A value as it can stand within a line.
std::string one_line(std::string_view value) {
  std::string line = blank_comments(std::string(value), "a defined value");
  std::ranges::replace(line, '\n', ' ');
  return std::string(trim(line));
}

/// A literal, perhaps negated. Tuning parameters spell truth as Python does.
std::optional<Number> parse_defined(std::string_view text) {
  if (text == "True" || text == "False") return parse_literal(text == "True" ? "true" : "false");
  if (!text.starts_with('-')) return parse_literal(text);
  std::optional<Number> number = parse_literal(text.substr(1));
  if (number) number->value = -number->value;
  return number;
}

/// A number is respelled for the type that it is given to. Anything else is WGSL already.
std::string spell_value(const Tokens& tokens, const Declaration& declaration,
                        std::optional<NumberType> type, std::string_view defined) {
  const auto refuse = [&](std::string_view problem) {
    tokens.fail(declaration.name_at, problem,
                fmt::format("give it a value of its type with -D {}=VALUE", declaration.name),
                ErrorKind::invalid_argument);
  };
  std::string text = one_line(defined);
  if (text.empty()) refuse(fmt::format("'{}' is defined as nothing", declaration.name));
  const std::optional<Number> number = parse_defined(text);
  if (!number || !type) return text;
  if (!Number{*type, number->value}.fits()) {
    refuse(fmt::format("'{}' is of type {}, which cannot hold {}", declaration.name,
                       name_of(concrete(*type)), text));
  }
  if (type == NumberType::boolean) return number->value != 0 ? "true" : "false";
  if (is_integer(*type)) return fmt::to_string(static_cast<std::int64_t>(number->value));
  text = fmt::to_string(number->value);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

const std::string* defined_value(const Tokens& tokens, const Declaration& declaration,
                                 Constants& constants, const Defines& defines) {
  const auto by_name = defines.find(declaration.name);
  const std::optional<std::uint32_t> id = constants.attribute(declaration, "id");
  const auto by_id = id ? defines.find(fmt::to_string(*id)) : defines.end();
  if (by_id == defines.end()) return by_name == defines.end() ? nullptr : &by_name->second;
  if (by_name == defines.end()) return &by_id->second;
  tokens.fail(declaration.name_at,
              fmt::format("'{}' is defined both by name and as {}", declaration.name, by_id->first),
              "define it once", ErrorKind::invalid_argument);
}

/// Writes out the type that a declaration had from its initialiser, if that type has a name.
void pin_type(const Declaration& declaration, std::optional<NumberType> type,
              std::vector<Edit>& edits) {
  if (!declaration.type.empty() || !type || name_of(*type).empty()) return;
  edits.push_back({{declaration.name_at, declaration.name_at + 1},
                   fmt::format("{}: {}", declaration.name, name_of(*type))});
}

bool is_placeholder_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](char c) {
    return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  });
}

}  // namespace

std::string fill_placeholders(std::string text, std::string_view file, const Defines& defines) {
  text = blank_comments(std::move(text), file);
  std::string filled;
  std::size_t done = 0;
  bool gives_f16 = false;
  for (std::size_t at = text.find("{{"); at != std::string::npos; at = text.find("{{", at + 1)) {
    const std::size_t end = text.find_first_of("{}\n", at + 2);
    if (end == std::string::npos || text.compare(end, 2, "}}") != 0) continue;
    const std::string name(trim(std::string_view(text).substr(at + 2, end - at - 2)));
    if (!is_placeholder_name(name)) continue;

    const auto defined = defines.find(name);
    if (defined == defines.end()) {
      throw error_at(file, text, at, fmt::format("the placeholder {{{{{}}}}} has no value", name),
                     name == "workgroupSize" ? "give it one with --threads"
                                             : fmt::format("give it one with -D {}=VALUE", name),
                     ErrorKind::invalid_argument);
    }
    filled.append(text, done, at - done).append(one_line(defined->second));
    done = end + 2;
    gives_f16 = gives_f16 || defined->second == "f16";
    if (filled.size() > most_filled_bytes) {
      throw error_at(
          file, text, at,
          fmt::format("placeholders grow the text past {}", format_bytes(most_filled_bytes)),
          "give them shorter values");
    }
  }
  // A file that serves both f32 and f16 leaves the directive to whoever fills it, as gpu.cpp does.
  return (gives_f16 ? "enable f16; " : "") + filled.append(text, done);
}

std::string apply_defines(const Declarations& module, const Defines& defines) {
  Constants constants(module);
  std::vector<Edit> edits;
  for (const Declaration& declaration : module.all) {
    if (declaration.kind != Kind::constant && declaration.kind != Kind::overridable) continue;
    const std::string* defined = defined_value(module.tokens, declaration, constants, defines);
    if (defined == nullptr) continue;
    const std::optional<NumberType> type = constants.type_of(declaration);
    const std::string value = spell_value(module.tokens, declaration, type, *defined);
    pin_type(declaration, type, edits);
    if (declaration.value.empty()) {
      const std::size_t end = std::max(declaration.type.end, declaration.name_at + 1);
      edits.push_back({{end, end}, " = " + value});
    } else {
      edits.push_back({declaration.value, value});
    }
  }
  return module.tokens.edited(std::move(edits));
}

std::string specialise(const Declarations& module, const Declaration& entry,
                       WgslCompiler compiler) {
  std::vector<Edit> edits;
  for (Enable enable : module.enables) {
    if (compiler == WgslCompiler::tint || std::erase(enable.extensions, "subgroups") == 0) continue;
    edits.push_back(
        {enable.span, enable.extensions.empty()
                          ? ""
                          : fmt::format("enable {};", fmt::join(enable.extensions, ", "))});
  }
  Constants constants(module);
  for (const Declaration* declaration : module.reached_from(entry)) {
    if (declaration->kind != Kind::overridable) continue;
    if (declaration->value.empty()) {
      module.tokens.fail(declaration->name_at,
                         fmt::format("the override '{}' has no value", declaration->name),
                         fmt::format("give it one with -D {}=VALUE", declaration->name),
                         ErrorKind::invalid_argument);
    }
    edits.push_back({declaration->head, "const"});
    pin_type(*declaration, constants.type_of(*declaration), edits);
  }
  return module.tokens.edited(std::move(edits));
}

}  // namespace isotach::user::wgsl
