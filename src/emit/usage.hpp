#pragma once

#include <cstdint>
#include <set>

#include "emit/source.hpp"
#include "ir/ir.hpp"

namespace isotach::emit {

/// What the live part of a kernel touches, which decides what must be declared ahead of it.
struct Usage {
  Features features;
  std::set<ir::Builtin> builtins;
  std::set<std::uint64_t> memories;
  bool scalar_parameters = false;
  bool unroll_hints = false;
};

Usage usage_of(const ir::Kernel& kernel);

}  // namespace isotach::emit
