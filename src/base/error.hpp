#pragma once

#include <source_location>
#include <string_view>

#include <isotach/error.hpp>

namespace isotach {

/// Throws for a state that only a bug in isotach can reach.
[[noreturn]] void internal_error(std::string_view what,
                                 std::source_location where = std::source_location::current());

inline void ensure(bool holds, std::string_view what,
                   std::source_location where = std::source_location::current()) {
  if (!holds) internal_error(what, where);
}

}  // namespace isotach
