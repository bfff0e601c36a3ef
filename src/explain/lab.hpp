#pragma once

#include <span>
#include <vector>

#include "explain/change.hpp"
#include "measure/contest.hpp"

namespace isotach::explain {

/// One way to run a kernel.
struct Setup {
  Changes changes{};  ///< To its code. Whether it is waited for is in `timing`.
  Timing timing = Timing::on_device;
  bool is_rival = false;  ///< The kernel that it is compared with, which is never changed.
};

/// Where experiments on one kernel are run. Each call throws if the experiment fails, and the next
/// call still works.
class Lab : Pinned {
 public:
  virtual Prospect assess(Change change) = 0;

  /// Runs the kernel once with these changes. Throws if its output is not what it was without them.
  virtual void verify(const Changes& changes) = 0;

  /// Seconds a run: for each setup, one sample from each of the same rounds.
  virtual std::vector<std::vector<double>> time(std::span<const Setup> setups) = 0;
};

}  // namespace isotach::explain
