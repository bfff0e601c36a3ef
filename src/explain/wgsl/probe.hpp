#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "explain/assembly.hpp"

namespace isotach::explain {

/// What is recorded if a clamp changes its index.
struct Alarm {
  std::uint32_t word = 0;
  std::uint32_t value = 1;  ///< Not 0. Of several for one word, one is kept.
};

/// Makes the clamps with these ids raise their alarms in `tally`, which is from
/// Assembly::add_tally. They still clamp. A thread in which none fires never touches the tally.
void watch_clamps(Assembly& assembly, const std::map<std::string, Alarm>& alarms,
                  std::span<const std::string> tally);

/// Both compilers may leave the indices of runtime-sized arrays to the hardware. This gives each a
/// clamp to watch, whose result nothing uses, and returns their ids.
std::vector<std::string> add_idle_clamps(Assembly& assembly);

}  // namespace isotach::explain
