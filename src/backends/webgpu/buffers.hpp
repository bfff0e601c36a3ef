#pragma once

#include <array>
#include <map>
#include <span>

#include "backends/webgpu/pipeline.hpp"

namespace isotach::webgpu {

struct Range {
  WGPUBuffer buffer = nullptr;
  u64 offset = 0;
  u64 bytes = 0;

  friend auto operator<=>(const Range&, const Range&) = default;
};

/// Bind groups, kept for the next launch on the same buffers: one costs several launches to make.
class BindGroups {
 public:
  explicit BindGroups(WGPUDevice device) : device_(device) {}

  /// `ranges` go to bindings 0, 1, and so on.
  WGPUBindGroup get(const Pipeline& pipeline, std::span<const Range> ranges);

  /// Drops the groups that hold `buffer`, which would keep its memory from being freed.
  void forget(WGPUBuffer buffer);

 private:
  using Key = std::pair<const Pipeline*, std::array<Range, most_buffers + 1>>;

  WGPUDevice device_;
  std::map<Key, Owned<WGPUBindGroup, &Api::BindGroupRelease>> groups_;
};

/// Throws if the buffer cannot be made.
OwnedBuffer create_buffer(WGPUDevice device, u64 bytes, WGPUBufferUsage usage);

/// A storage buffer.
class Memory final : public Allocation {
 public:
  Memory(WGPUDevice device, u64 bytes, BindGroups& groups);
  ~Memory() override { groups_.forget(buffer_.get()); }

  WGPUBuffer buffer() const { return buffer_.get(); }
  u64 bytes() const { return bytes_; }

 private:
  OwnedBuffer buffer_;
  u64 bytes_;
  BindGroups& groups_;
};

}  // namespace isotach::webgpu
