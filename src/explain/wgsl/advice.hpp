#pragma once

#include <span>
#include <string>

#include "explain/wgsl/tags.hpp"

// What to tell the author of a WGSL kernel. Each function gives nothing if there is no such code.
namespace isotach::explain {

std::string advise_on_counters(std::span<const Site> loops, WgslCompiler compiler);
std::string advise_on_clamps(std::span<const Site> subscripts, WgslCompiler compiler);
std::string advise_on_zeroing(const Module& module, WgslCompiler compiler);

/// Why clamps must stay, given subscripts that went out of range.
std::string warn_of_fired_clamps(std::span<const Site> subscripts);

}  // namespace isotach::explain
