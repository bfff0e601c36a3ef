#pragma once

#include <optional>
#include <string>

#include "measure/statistics.hpp"

namespace isotach::explain {

/// One reason why a kernel is slower than it might be.
struct Cause {
  std::string name;    ///< "loop-counters"
  std::string advice;  ///< What was found and what to do, in terms of the source.
  /// What removing it gained, after the causes before it. None if it was only read from a listing.
  std::optional<Ratio> speedup{};
  /// The kernel's speed over its rival's, once this cause and those before it are removed.
  std::optional<Ratio> remaining{};
};

}  // namespace isotach::explain
