#pragma once

#include <fmt/format.h>

#include "dsl/recording.hpp"

// Lane counts that are chosen while tracing escape C++'s type checks, so they are checked here.
namespace isotach::dsl {

inline int checked_lanes(int lanes) {
  if (lanes != 1 && lanes != 2 && lanes != 4) {
    Recording::current().reject(fmt::format("a vector has {} lanes", lanes), "use 1, 2 or 4");
  }
  return lanes;
}

/// `value` as a vector of `lanes` lanes. A scalar goes into each of them.
inline ValueId with_lanes(ValueId value, int lanes) {
  const int own = detail::lanes_of(value);
  if (own == lanes) return value;
  if (own != 1) {
    Recording::current().reject(fmt::format("vectors of {} and {} lanes are mixed", own, lanes),
                                "give them the same number");
  }
  return detail::record_splat(value, lanes);
}

}  // namespace isotach::dsl
