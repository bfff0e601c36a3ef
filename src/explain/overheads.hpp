#pragma once

#include "measure/user_fixture.hpp"

namespace isotach::explain {

/// What a program pays for a kernel besides the time that it runs.
struct Overheads {
  double launch_seconds = 0;    ///< For launching an empty kernel and waiting for it.
  double transfer_seconds = 0;  ///< For sending its inputs and fetching what it changes.
  double compile_seconds = 0;   ///< As it was this time, with whatever the caches held.
};

double time_launch(Context& context);

/// The fixture has been verified, and so knows which arrays go in which direction.
double time_transfer(const UserFixture& fixture);

}  // namespace isotach::explain
