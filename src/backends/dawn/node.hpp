#pragma once

#include <memory>

#include "base/json.hpp"
#include "base/process.hpp"

namespace isotach::dawn {

/// Finds Node and Dawn, and runs host/main.mjs with `settings`, in this process's environment.
/// Sets `greeting` to the first that it says. Throws if it does not get that far.
std::unique_ptr<ChildProcess> start_node(Json settings, Json& greeting);

}  // namespace isotach::dawn
