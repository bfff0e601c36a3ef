#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "user/wgsl_tokens.hpp"

// What a WGSL module declares at its top level. Types and expressions stay as spans of tokens until
// wgsl_types.hpp or wgsl_constants.hpp is asked for one, and statements are left for naga to judge.
namespace isotach::user::wgsl {

struct Attribute {
  std::string name;
  std::vector<Span> arguments{};
};

/// What a declaration, a struct's member and a function's parameter have in common.
struct Named {
  std::string name{};
  std::size_t name_at = 0;
  std::vector<Attribute> attributes{};
  Span type{};  ///< Empty if left out. For an alias, what it stands for.

  /// Null if it has no such attribute.
  const Attribute* attribute(std::string_view wanted) const;
};

struct Declaration : Named {
  enum class Kind : std::uint8_t { alias, structure, constant, overridable, variable, function };

  Kind kind = Kind::alias;
  Span head{};                   ///< Its attributes and its keyword.
  Span value{};                  ///< An initialiser, or a function's statements.
  std::string space{};           ///< A variable's address space. Textures and samplers have none.
  std::string access{};          ///< A storage variable's access mode, if it states one.
  std::vector<Named> members{};  ///< A struct's members, or a function's parameters.
  /// The names that it mentions and does not declare itself.
  std::set<std::string> mentions{};

  bool is_entry_point() const;
};

/// An `enable` directive.
struct Enable {
  Span span;
  std::vector<std::string> extensions{};
};

struct Declarations {
  Tokens tokens;
  std::vector<Enable> enables{};
  std::vector<Declaration> all{};  ///< In the order of the text.
  std::map<std::string, std::size_t, std::less<>> places{};

  /// Null if nothing has that name.
  const Declaration* find(std::string_view name) const;
  bool is_enabled(std::string_view extension) const;
  /// What `type` stands for if it names an alias, or else `type`.
  Span unaliased(Span type) const;

  /// `root` and all that it uses, directly or not, in the order of the text.
  std::vector<const Declaration*> reached_from(const Declaration& root) const;
};

/// Takes any bytes, and throws an Error that names `file` and a line if they are not a module.
Declarations parse_declarations(std::string text, std::string file);

}  // namespace isotach::user::wgsl
