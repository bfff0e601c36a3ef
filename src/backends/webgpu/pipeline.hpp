#pragma once

#include <vector>

#include "backends/webgpu/api.hpp"
#include "runtime/driver.hpp"

namespace isotach::webgpu {

/// A compute pipeline with its layout: storage buffers, then a uniform buffer of scalars that is
/// bound at a dynamic offset. That is standard WebGPU, so the WGSL also runs in a browser.
class Pipeline final : public Program {
 public:
  Pipeline(WGPUDevice device, const Source& source);

  WGPUComputePipeline handle() const { return pipeline_.get(); }
  WGPUBindGroupLayout group_layout() const { return group_layout_.get(); }
  const std::vector<Access>& accesses() const { return accesses_; }
  bool has_scalars() const { return has_scalars_; }

 private:
  std::vector<Access> accesses_;
  bool has_scalars_;
  Owned<WGPUBindGroupLayout, &Api::BindGroupLayoutRelease> group_layout_;
  Owned<WGPUComputePipeline, &Api::ComputePipelineRelease> pipeline_;
};

}  // namespace isotach::webgpu
