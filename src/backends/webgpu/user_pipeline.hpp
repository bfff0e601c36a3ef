#pragma once

#include <string>
#include <vector>

#include "backends/webgpu/buffers.hpp"

namespace isotach::webgpu {

/// The limits that only users' kernels come near.
struct ModuleLimits {
  std::uint32_t bind_groups = 0;
  u64 uniform_bytes = 0;
  u64 push_bytes = 0;  ///< 0 where wgpu offers no push constants.
};

/// Throws if `module` is beyond them.
void check_module(const Module& module, const ModuleLimits& limits);

/// A user's kernel, with the buffers that hold its uniforms. Making one touches neither the queue
/// nor `groups`, so any thread may; all else needs the Context's lock.
class UserPipeline final : public Pipeline {
 public:
  UserPipeline(WGPUDevice device, const Module& module, BindGroups& groups);
  ~UserPipeline() override { groups_.forget(*this); }

  /// Takes only the storage buffers, and throws if they do not suit the kernel.
  std::vector<OwnedBindGroup> bind(std::span<const Range> ranges) const override;

 private:
  struct Bound {
    Slot slot;
    OwnedBuffer uniform;  ///< Null for a storage binding.
  };

  void rehearse(std::span<const OwnedBindGroup> bound) const;

  std::string name_;
  std::vector<Bound> bindings_;
  BindGroups& groups_;
};

}  // namespace isotach::webgpu
