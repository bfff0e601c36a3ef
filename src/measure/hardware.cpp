#include "measure/hardware.hpp"

#include <algorithm>

#include "measure/stream_fixture.hpp"

namespace isotach {

u64 Hardware::default_gemm_extent(bool machine_has_gpu) const {
  if (is_gpu()) return 4096;
  if (is_cpu()) return machine_has_gpu ? 2048 : 1024;
  return 256;
}

u64 Hardware::default_stream_size(DType type, bool machine_has_gpu) const {
  u64 size = u64{1} << (is_gpu() ? 28U : !is_cpu() ? 20U : machine_has_gpu ? 26U : 24U);
  // Each device has its own arrays, and so may the reference. Leave half of the memory to others.
  const u64 arrays = StreamArrays::count * (devices.size() + 1);
  const u64 room = reference.memory_bytes != 0 ? reference.memory_bytes / 2 : gib;
  while (size > 1 && arrays * size * size_of(type) > room) size /= 2;
  return size;
}

std::vector<Hardware> group_by_hardware(std::span<const DeviceInfo> chosen,
                                        std::span<const DeviceInfo> all) {
  std::vector<Hardware> groups;
  for (const DeviceInfo& device : chosen) {
    const auto is_same = [&](const DeviceInfo& other) {
      return !device.uuid.empty() && other.uuid == device.uuid;
    };
    if (const auto group = std::ranges::find_if(groups, is_same, &Hardware::reference);
        group != groups.end()) {
      group->devices.push_back(device);
      continue;
    }
    const auto twin = std::ranges::find_if(all, [&](const DeviceInfo& other) {
      return is_same(other) && other.id.starts_with("cuda:");
    });
    groups.push_back({{device}, twin != all.end() ? *twin : device});
  }
  return groups;
}

}  // namespace isotach
