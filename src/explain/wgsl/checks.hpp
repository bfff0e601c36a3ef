#pragma once

#include <span>
#include <string>
#include <vector>

#include "explain/assembly.hpp"
#include "explain/wgsl/tags.hpp"

// The checks that naga and Tint add to a kernel: how they are found, watched and removed.
namespace isotach::explain {

/// `UMin index last`
struct Clamp {
  std::string id;
  Site site{};
};

/// Two u32s that count down from 2^64 - 1, and end their loop at 0.
struct Counter {
  std::string variable;
  Site site{};
};

/// A kernel's SPIR-V, and what in it is its compiler's own.
struct CheckedCode {
  Assembly assembly;
  std::vector<Clamp> clamps{};
  std::vector<Counter> counters{};
};

/// Reads what was made of a TaggedSource, and takes the tags out again.
CheckedCode find_checks(Assembly tagged, std::span<const Site> sites);

Assembly without_counters(Assembly assembly, std::span<const Counter> counters);
Assembly without_clamps(Assembly assembly, std::span<const Clamp> clamps);

}  // namespace isotach::explain
