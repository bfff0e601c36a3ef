#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace isotach {

struct DeviceInfo {
  std::string id;    ///< "vulkan:0"
  std::string name;  ///< "NVIDIA H100 80GB HBM3"
  /// The same for one physical GPU under every API. Empty if it is not known.
  std::string uuid;
  bool software = false;  ///< A GPU API emulated on the CPU, such as lavapipe.
  std::string driver;
  std::string compiler;
  std::uint64_t memory_bytes = 0;  ///< 0 if it is not known.
};

/// A back end that has no device here. `reason` says why, and what to do about it.
struct UnavailableBackend {
  std::string backend;
  std::string reason;
};

struct DeviceList {
  std::vector<DeviceInfo> devices;
  std::vector<UnavailableBackend> unavailable;
};

}  // namespace isotach
