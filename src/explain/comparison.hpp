#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "explain/overheads.hpp"
#include "explain/study.hpp"

namespace isotach::explain {

/// One of the kernels to compare: a user's file, with its launch.
struct Contestant {
  std::string title;
  tuning::Task task;
};

struct Standing {
  Result result;                       ///< Its baseline is the first kernel that was timed.
  std::optional<Error> error{};        ///< What kept it from running at all.
  std::optional<DeviceInfo> device{};  ///< None if that is missing.
  Overheads overheads{};
  /// Its causes are only those that set it apart from `rival`.
  std::optional<Study> study{};
  std::optional<std::size_t> rival{};  ///< The place of the kernel that it loses to, if any.
};

struct Comparison {
  std::vector<Standing> standings;
  /// Each is none if fewer than two kernels ran, or if a device does not tell its UUID.
  std::optional<bool> outputs_agree{};
  std::optional<bool> is_same_gpu{};
  std::vector<std::string> notes{};
};

/// Runs them on the same inputs, times those that agree with the first, and looks into why each is
/// slower than the fastest. A kernel that cannot run ends only its own part.
Comparison compare(const std::vector<Contestant>& contestants,
                   const std::function<void(const std::string&)>& on_step);

}  // namespace isotach::explain
