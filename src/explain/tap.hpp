#pragma once

#include <map>
#include <string>

#include "base/files.hpp"

// Neither wgpu nor Dawn shows the SPIR-V that it makes, or takes other SPIR-V in its place. A
// Vulkan layer under them can do both. It is on only in a worker, and in what that starts.
namespace isotach::explain {

/// The parent's side: the folder through which a worker and its layer talk.
class TapFolder {
 public:
  /// Throws if the layer's library is missing.
  TapFolder();

  /// What a worker must be started with.
  std::map<std::string, std::string> environment() const;

 private:
  TemporaryFolder folder_;
};

}  // namespace isotach::explain
