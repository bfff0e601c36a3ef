#pragma once

#include <functional>
#include <map>
#include <string>

#include "backends/vulkan/tools.hpp"
#include "base/files.hpp"

// Neither wgpu nor Dawn shows the SPIR-V that it makes, or takes other SPIR-V in its place. A
// Vulkan layer under them can do both. It is on only in a worker, and in what that starts.
namespace isotach::explain {

/// The parent's side: the folder through which a worker and its layer talk. It serves one worker
/// at a time.
class TapFolder {
 public:
  /// Throws if the layer's library is missing.
  TapFolder();

  /// What a worker must be started with.
  std::map<std::string, std::string> environment() const;

 private:
  TemporaryFolder folder_;
};

// The worker's side, for one thread at a time. Both throw if the layer does not answer.

/// The one module that the driver is given while `load` runs.
vulkan::Spirv capture_during(const std::function<void()>& load);

/// Runs `load`, which must make `original`, and has the driver given `substitute` in its place.
void substitute_during(const std::function<void()>& load, const vulkan::Spirv& original,
                       const vulkan::Spirv& substitute);

}  // namespace isotach::explain
