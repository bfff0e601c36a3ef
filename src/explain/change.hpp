#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>

namespace isotach::explain {

/// What an experiment does to a kernel or to its launches. Each is named for what it does away
/// with.
enum class Change : std::uint8_t {
  loop_counters,
  index_clamps,
  workgroup_zeroing,
  spirv_opt,
  dispatch_wait,
};

using Changes = std::set<Change>;

constexpr std::string_view name_of(Change change) {
  constexpr std::array<std::string_view, 5> names{
      "loop-counters", "index-clamps", "workgroup-zeroing", "spirv-opt", "dispatch-wait"};
  return names.at(static_cast<std::size_t>(change));
}

/// Whether a change can be tried, and what to tell the user.
struct Prospect {
  bool is_open = false;
  /// If it is open, the advice to give should it prove a cause. If not, why it must not be tried,
  /// as "PROBLEM; REMEDY", or nothing if the kernel simply has no such code.
  std::string text{};
};

}  // namespace isotach::explain
