#include "backends/webgpu/buffers.hpp"

#include <algorithm>

namespace isotach::webgpu {

WGPUBindGroup BindGroups::get(const Pipeline& pipeline, std::span<const Range> ranges) {
  Key key{&pipeline, {}};
  std::ranges::copy(ranges, key.second.begin());
  if (const auto found = groups_.find(key); found != groups_.end()) return found->second.get();

  std::array<WGPUBindGroupEntry, most_buffers + 1> entries{};
  for (std::uint32_t i = 0; i < ranges.size(); ++i) {
    entries[i] = {.binding = i,
                  .buffer = ranges[i].buffer,
                  .offset = ranges[i].offset,
                  .size = ranges[i].bytes};
  }
  const WGPUBindGroupDescriptor descriptor{
      .layout = pipeline.group_layout(), .entryCount = ranges.size(), .entries = entries.data()};
  Owned<WGPUBindGroup, &Api::BindGroupRelease> group(
      wgpu().DeviceCreateBindGroup(device_, &descriptor));
  check("bind a kernel's buffers");

  constexpr std::size_t most_groups = 4096;
  if (groups_.size() >= most_groups)
    groups_.clear();  // recorded commands hold their own references
  return groups_.emplace(key, std::move(group)).first->second.get();
}

void BindGroups::forget(WGPUBuffer buffer) {
  std::erase_if(groups_, [&](const auto& entry) {
    return std::ranges::count(entry.first.second, buffer, &Range::buffer) != 0;
  });
}

OwnedBuffer create_buffer(WGPUDevice device, u64 bytes, WGPUBufferUsage usage) {
  const WGPUBufferDescriptor descriptor{.usage = usage, .size = bytes};
  OwnedBuffer buffer(wgpu().DeviceCreateBuffer(device, &descriptor));
  check("allocate a buffer");
  return buffer;
}

Memory::Memory(WGPUDevice device, u64 bytes, BindGroups& groups)
    : buffer_(create_buffer(
          device, bytes,
          WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst)),
      bytes_(bytes),
      groups_(groups) {}

}  // namespace isotach::webgpu
