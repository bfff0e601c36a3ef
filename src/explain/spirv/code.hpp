#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "explain/assembly.hpp"
#include "user/spirv_types.hpp"

// What inspect_spirv reads from a listing. Ids are as Assembly writes them: "%12".
namespace isotach::explain::spirv {

using user::spirv::Type;

std::string_view bytes_of(const Spirv& words);

enum class Space : std::uint8_t { global, shared, local, parameter, built_in, other };

/// A scalar or a vector within a value.
struct Part {
  const Type* type = nullptr;
  u64 offset = 0;  ///< If the value lies in a block.
};

/// What a driver loads or stores one by one. Nothing for a large array, which it copies in a loop.
std::vector<Part> parts_of(const Type& type);

/// Where a pointer leads.
struct Path {
  const Statement* root = nullptr;  ///< A variable, or else whatever gave the first pointer.
  std::vector<std::string> indices{};
};

/// A module, indexed for reading one of its entry points.
class Code : Pinned {
 public:
  /// `entry` may be empty if there is only one.
  Code(const Spirv& words, std::string_view entry);

  const user::spirv::Binary& binary() const { return binary_; }
  const std::vector<Statement>& statements() const { return statements_; }
  /// The statements of the entry and of the functions that it calls.
  const std::vector<const Statement*>& body() const { return body_; }

  const Statement& definition(const std::string& id) const;
  /// The value of a 32-bit constant, with its sign.
  std::optional<std::int64_t> constant(const std::string& id) const;
  /// The line that the last OpLine before it gives, or 0.
  u64 line_of(const Statement& statement) const;

  Path path_of(const std::string& pointer) const;
  const Type& pointee(const std::string& pointer) const;
  const user::spirv::Member& member(const Type& structure, const std::string& index) const;
  Space space_of(const std::string& pointer) const;

 private:
  void collect_body(const std::string& entry_function);
  const Statement& type_of(const std::string& id) const;

  user::spirv::Binary binary_;
  user::spirv::Types types_;
  user::spirv::Values constants_;
  std::vector<Statement> statements_;
  std::vector<u64> lines_;
  std::map<std::string, const Statement*> definitions_;
  std::vector<const Statement*> body_;
};

user::spirv::Id number_of(const std::string& id);
bool is_access_chain(const Statement& statement);
/// The pointer that a load or a store goes through, or null for any other statement.
const std::string* pointer_of(const Statement& statement);

/// The module after spirv-opt, with its calls inlined and its scalar variables gone. That loses
/// names, so each variable that remains has for its line the id that it had in `words`.
Spirv simplify(const Spirv& words);

}  // namespace isotach::explain::spirv
