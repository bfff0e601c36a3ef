#pragma once

#include <span>
#include <vector>

#include <isotach/device_info.hpp>

#include "kernels/gemm/problem.hpp"

namespace isotach {

/// Devices that are one processor under different APIs. They are timed together, against one
/// baseline.
struct Hardware {
  std::vector<DeviceInfo> devices;
  /// Where the baselines run: the same GPU under CUDA if it is there, else the first device.
  DeviceInfo reference;

  bool is_cpu() const { return reference.id == "cpu"; }
  bool is_cuda() const { return reference.id.starts_with("cuda:"); }
  bool is_gpu() const { return !is_cpu() && !reference.software; }

  /// Sizes that fill it, outgrow its caches, and still end in seconds.
  u64 default_gemm_extent(bool machine_has_gpu) const;
  u64 default_stream_size(DType type, bool machine_has_gpu) const;
};

/// Groups `chosen` by UUID. `all` is where a chosen GPU's CUDA twin is looked for.
std::vector<Hardware> group_by_hardware(std::span<const DeviceInfo> chosen,
                                        std::span<const DeviceInfo> all);

}  // namespace isotach
