#pragma once

#include <string>

#include "explain/assembly.hpp"
#include "explain/inspection.hpp"
#include "runtime/module.hpp"

namespace isotach::explain {

/// SPIR-V as a driver is given it.
struct SpirvKernel {
  Spirv words;
  std::string entry{};        ///< May be empty if there is only one.
  std::string source_name{};  ///< The GLSL or WGSL that it was made from, if any...
  std::string source{};       ///< ...and its text.
};

/// Reads the listing, and asks the Vulkan driver of the GPU with that UUID, unless it is empty, for
/// what only a driver knows. A missing tool or a silent driver costs a note and what it would tell.
Inspection inspect_spirv(const SpirvKernel& kernel, const std::string& gpu_uuid);

/// One of our own GLSL kernels, as the vulkan back end compiles it.
SpirvKernel spirv_of(const Source& source);

}  // namespace isotach::explain
