#pragma once

#include <cstdint>
#include <vector>

#include "explain/rig.hpp"

namespace isotach::explain {

/// Words of device memory in which an instrumented copy of a kernel records what it does.
class Tally {
 public:
  /// Gives each of the plan's Modules one more buffer: its last parameter in CUDA, and elsewhere
  /// binding 0 of a set of its own.
  Tally(Plan& plan, std::uint32_t words);

  /// That set.
  std::uint32_t set() const { return set_; }

  /// Zeroes the words, runs the loaded plan once on fresh operands, and returns them.
  std::vector<u32> take(const Prepared& prepared) const;

 private:
  Binding binding_;
  std::uint32_t set_ = 0;
};

}  // namespace isotach::explain
