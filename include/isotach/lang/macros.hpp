#pragma once

// The kernel language with LET, VAR, IF, ELSE and FOR. Capitals mark what happens on the device.
// These are short names for macros, so no other header of isotach includes this one.

#include <string_view>

#include <isotach/lang.hpp>

namespace isotach::detail {

// `LET(i) = x` expands to `const auto i = LetName{"i"} = x`, and VAR likewise.
// NOLINTBEGIN(misc-unconventional-assign-operator)
struct LetName {
  std::string_view name;

  template <class X>
  auto operator=(const X& value) const {
    using lang::let;  // unqualified, so that the overloads in lang/vec.hpp are found too
    return let(name, value);
  }
};

struct VarName {
  std::string_view name;

  template <class X>
  auto operator=(const X& value) const {
    return lang::Var<DeviceTypeOf<X>>(name, value);
  }
};
// NOLINTEND(misc-unconventional-assign-operator)

}  // namespace isotach::detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names being declared
#define ISOTACH_JOIN_EXPANDED(a, b) a##b
#define ISOTACH_JOIN(a, b) ISOTACH_JOIN_EXPANDED(a, b)
// The variable is named by keyword and line, so that nesting and `ELSE IF` shadow nothing.
#define ISOTACH_BLOCK(prefix, range) \
  for ([[maybe_unused]] const bool ISOTACH_JOIN(prefix, __LINE__) : range)

#define LET(name) \
  const auto name = ::isotach::detail::LetName { #name }
#define VAR(name) \
  auto name = ::isotach::detail::VarName { #name }
#define IF(...) ISOTACH_BLOCK(isotach_if_, ::isotach::lang::when(__VA_ARGS__))
#define ELSE ISOTACH_BLOCK(isotach_else_, ::isotach::lang::otherwise())
#define FOR(index, ...) \
  for ([[maybe_unused]] const auto& index : ::isotach::lang::loop(#index, __VA_ARGS__))
// NOLINTEND(bugprone-macro-parentheses)
