#pragma once

#include <string>

#include "backends/vulkan/statistics.hpp"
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

  /// By `source_name`, which should therefore end in ".wgsl" for our own WGSL too.
  bool is_wgsl() const { return source_name.ends_with(".wgsl"); }
};

/// Reads the listing, and asks the Vulkan driver of the GPU with that UUID, unless it is empty, for
/// what only a driver knows. A missing tool or a silent driver costs a note and what it would tell.
Inspection inspect_spirv(const SpirvKernel& kernel, const std::string& gpu_uuid);

/// Takes what can be trusted of a driver's statistics, by the names that each driver has for them.
void add_statistics(const vulkan::Statistics& statistics, Resources& resources);

/// One of our own GLSL kernels, as the vulkan back end compiles it.
SpirvKernel spirv_of(const Source& source);

}  // namespace isotach::explain
