#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "runtime/context.hpp"

namespace isotach::test {

/// What a rigged driver has been asked, and the faults that it is to stage.
struct Rig {
  int allocations = 0;
  bool fails_allocations = false;
  /// Hands the real compiler text that it must refuse.
  bool spoils_kernels = false;
};

struct RiggedDevice {
  std::shared_ptr<Rig> rig;
  std::shared_ptr<Context> context;
};

/// Opens a device afresh, behind a driver that obeys a Rig and reports what `adjust` makes of its
/// target. All work still goes to the real driver.
RiggedDevice open_rigged(std::string_view id, const std::function<void(Target&)>& adjust = {});

}  // namespace isotach::test
