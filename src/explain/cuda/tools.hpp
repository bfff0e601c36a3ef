#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "backends/cuda/nvrtc.hpp"
#include "explain/cuda/code.hpp"

// NVIDIA's programs. Each throws if its program is missing or fails.
namespace isotach::explain::nvidia {

/// Runs ptxas, for a cubin and a verbose log.
cuda::Compilation assemble(const std::string& ptx, std::string_view origin, int architecture);

/// Runs nvdisasm, for the code of `entry`.
Code disassemble(const std::string& cubin, const std::string& entry, const Sources& sources);

/// What ptxas's verbose log says of an entry point and the functions that it calls.
std::optional<Resources> resources_in(std::string_view log, const Code& ptx);

}  // namespace isotach::explain::nvidia
