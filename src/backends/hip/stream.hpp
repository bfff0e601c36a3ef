#pragma once

#include "backends/hip/objects.hpp"

namespace isotach::hip {

/// A HIP stream. The runtime does its own batching, so there is nothing to flush.
class Stream final : public Queue {
 public:
  explicit Stream(int device);

  void write(Allocation& to, u64 offset, std::span<const std::byte> bytes) override;
  void read(Allocation& from, u64 offset, std::span<std::byte> bytes) override;
  void clear(Slice slice) override;
  void copy(Slice to, Slice from) override;
  void launch(const Program& program, Dim3 groups, std::span<const Slice> buffers,
              std::span<const Scalar> scalars) override;
  void flush() override {}
  void wait() override;
  Timestamps time(const std::function<void()>& enqueue) override;
  bool has_device_clock() const override { return true; }

 private:
  int device_;
  Owned<Handle> stream_;
  Owned<Handle> begin_;
  Owned<Handle> end_;
  ParameterList::Room room_;
};

}  // namespace isotach::hip
