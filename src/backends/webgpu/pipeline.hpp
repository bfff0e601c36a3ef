#pragma once

#include <span>
#include <string>
#include <vector>

#include "backends/webgpu/api.hpp"
#include "runtime/driver.hpp"
#include "runtime/module.hpp"

namespace isotach::webgpu {

/// Some bytes of a buffer.
struct Range {
  WGPUBuffer buffer = nullptr;
  u64 offset = 0;
  u64 bytes = 0;

  friend auto operator<=>(const Range&, const Range&) = default;
};

using OwnedBindGroup = Owned<WGPUBindGroup, &Api::BindGroupRelease>;

/// A compute pipeline with its layout.
class Pipeline : public Program {
 public:
  /// Ours take storage buffers, then a uniform buffer of scalars that is bound at a dynamic offset.
  /// That is standard WebGPU, so the WGSL also runs in a browser.
  Pipeline(WGPUDevice device, const Source& source);

  const std::vector<Access>& accesses() const { return accesses_; }
  bool has_scalars() const { return has_scalars_; }

  /// One group for each that the layout has, with `ranges` in the order of the bindings.
  virtual std::vector<OwnedBindGroup> bind(std::span<const Range> ranges) const;

  /// Records one launch, whose scalars lie at `scalars_at` in their buffer.
  void dispatch(WGPUComputePassEncoder pass, std::span<const OwnedBindGroup> bound,
                std::uint32_t scalars_at, Dim3 groups) const;

 protected:
  /// A user's has the groups, the bindings and the push constants that its slots list.
  Pipeline(WGPUDevice device, const Module& module);

  WGPUDevice device() const { return device_; }

 private:
  struct Entry {
    std::uint32_t group = 0;
    std::uint32_t binding = 0;
    WGPUBufferBindingLayout buffer{};
  };

  using OwnedLayout = Owned<WGPUPipelineLayout, &Api::PipelineLayoutRelease>;

  OwnedLayout create_layout();
  /// Returns the compiler's log if it fails.
  std::optional<Failure> compile(std::string_view code, std::string_view label,
                                 WGPUComputePipelineDescriptor descriptor);

  WGPUDevice device_;
  std::vector<Access> accesses_;
  bool has_scalars_ = false;
  std::vector<Entry> entries_;
  std::vector<std::byte> push_constants_;
  std::vector<Owned<WGPUBindGroupLayout, &Api::BindGroupLayoutRelease>> group_layouts_;
  Owned<WGPUComputePipeline, &Api::ComputePipelineRelease> pipeline_;
};

}  // namespace isotach::webgpu
