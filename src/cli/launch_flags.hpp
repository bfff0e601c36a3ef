#pragma once

#include "cli/commands.hpp"
#include "user/launch.hpp"

namespace isotach::cli {

/// What the --launch file says of `kernel`, if there is one, and the other flags on top of that.
user::Launch parse_launch(const LaunchFlags& flags, const user::KernelName& kernel);

}  // namespace isotach::cli
