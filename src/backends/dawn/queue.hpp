#pragma once

#include <array>
#include <memory>

#include "backends/dawn/pipeline.hpp"

namespace isotach::dawn {

/// A storage buffer.
class Memory final : public Allocation {
 public:
  Memory(Host& host, u64 bytes);

  u64 id() const { return buffer_.id(); }
  u64 bytes() const { return bytes_; }

 private:
  Handle buffer_;
  u64 bytes_;
};

/// Sends launches to the host a batch at a time. It records each batch as one compute pass.
class HostQueue final : public Queue {
 public:
  HostQueue(Host& host, bool has_timestamps) : host_(host), has_timestamps_(has_timestamps) {}

  void write(Allocation& to, u64 offset, std::span<const std::byte> bytes) override;
  void read(Allocation& from, u64 offset, std::span<std::byte> bytes) override;
  void clear(Slice slice) override;
  void copy(Slice to, Slice from) override;
  void launch(const Program& program, Dim3 groups, std::span<const Slice> buffers,
              std::span<const Scalar> scalars) override;
  void flush() override;
  void wait() override;
  Timestamps time(const std::function<void()>& enqueue) override;
  bool has_device_clock() const override { return has_timestamps_; }

 private:
  void copy_range(Range to, Range from);
  Range snapshot(std::size_t binding, Range range);

  Host& host_;
  bool has_timestamps_;
  std::array<std::unique_ptr<Memory>, most_buffers> snapshots_;
};

}  // namespace isotach::dawn
