#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "user/wgsl_constants.hpp"

namespace isotach::user::wgsl {

/// A type with its layout, which in WGSL is the same in every address space.
struct Type {
  enum class Kind : std::uint8_t { scalar, atomic, vector, matrix, array, structure };

  struct Member {
    std::string name;
    u64 offset = 0;
    const Type* type = nullptr;
  };

  Kind kind = Kind::scalar;
  std::string text{};  ///< As WGSL writes it, with aliases and sizes worked out.
  /// The type of all its numbers, if they have one.
  std::optional<NumberType> numbers{};
  u64 alignment = 1;
  u64 bytes = 0;  ///< A runtime-sized array counts for one element. May be `overflowed`.
  bool is_runtime_sized = false;
  std::size_t depth = 0;

  /// A vector's components, a matrix's columns or an array's elements.
  const Type* element = nullptr;
  u64 count = 0;
  std::vector<Member> members{};

  u64 stride() const;
};

/// Adds where each number of a `type` at `offset` lies, in the order of their memory.
void list_numbers(const Type& type, u64 offset, std::vector<u64>& offsets);

/// Resolves types, and owns them.
class Types {
 public:
  Types(const Declarations& module, Constants& constants)
      : module_(module), constants_(constants) {}

  /// Throws unless `span` is a type that has a layout.
  const Type& resolve(Span span) { return resolve(span, 0); }

 private:
  const Type& resolve(Span span, std::size_t depth);
  const Type& declared(const Declaration& declaration, std::size_t depth);
  const Type& structure(const Declaration& declaration, std::size_t depth);
  const Type* predeclared(std::string_view name, const std::vector<Span>& arguments,
                          std::size_t depth);
  /// The scalar type of a vector, a matrix or an atomic: its suffix, or its one argument.
  std::optional<NumberType> number_argument(std::string_view suffix,
                                            const std::vector<Span>& arguments, std::size_t depth);
  const Type& scalar(Type::Kind kind, NumberType number);
  const Type& sequence(Type::Kind kind, std::string text, const Type& element, u64 count);

  const Declarations& module_;
  Constants& constants_;
  std::deque<Type> types_;
  std::map<const Declaration*, const Type*> declared_;
};

}  // namespace isotach::user::wgsl
