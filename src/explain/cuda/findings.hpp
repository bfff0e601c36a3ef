#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "explain/cuda/code.hpp"

// What is concluded from a kernel's listings.
namespace isotach::explain::nvidia {

struct Evidence {
  const Sources& sources;
  const Code& ptx;  ///< Or AMD's code, for `loops_of`.
  const Code* sass = nullptr;
  std::set<std::string> pointer_parameters{};
  Resources resources{};

  const Code& nearest() const { return sass != nullptr ? *sass : ptx; }
};

struct Finding {
  Cause cause;
  double weight = 0;  ///< The sum of `weight_of` over the accesses to blame.
};

/// The loops of the functions that went into the entry.
std::vector<Loop> loops_of(const Evidence& evidence);

/// How often all the work in a cycle of PTX is repeated in it, as unrolling would repeat it.
u64 repeats_in(const Routine& routine, const Cycle& cycle);

struct LocalMemory {
  std::vector<LocalArray> arrays{};
  std::optional<Finding> finding{};
};

LocalMemory find_local_memory(const Evidence& evidence);

std::optional<Finding> find_scalar_loads(const Evidence& evidence);

}  // namespace isotach::explain::nvidia
