#include "backends/webgpu/pipeline.hpp"

namespace isotach::webgpu {

Pipeline::Pipeline(WGPUDevice device, const Source& source)
    : accesses_(source.buffer_accesses()), has_scalars_(source.scalar_bytes() != 0) {
  const auto check_compiled = [&] {
    if (const auto failure = take_error()) throw compile_error(source, failure->message);
  };
  const WGPUShaderSourceWGSL wgsl{.chain = {.sType = WGPUSType_ShaderSourceWGSL},
                                  .code = view_of(source.text)};
  const WGPUShaderModuleDescriptor module_descriptor{.nextInChain = &wgsl.chain,
                                                     .label = view_of(source.name)};
  const Owned<WGPUShaderModule, &Api::ShaderModuleRelease> module(
      wgpu().DeviceCreateShaderModule(device, &module_descriptor));
  check_compiled();

  std::vector<WGPUBindGroupLayoutEntry> entries;
  const auto add_entry = [&](WGPUBufferBindingLayout buffer) {
    entries.push_back({.binding = narrow<std::uint32_t>(entries.size()),
                       .visibility = WGPUShaderStage_Compute,
                       .buffer = buffer});
  };
  for (const Access access : accesses_) {
    add_entry({.type = access == Access::read ? WGPUBufferBindingType_ReadOnlyStorage
                                              : WGPUBufferBindingType_Storage});
  }
  if (has_scalars_) add_entry({.type = WGPUBufferBindingType_Uniform, .hasDynamicOffset = 1});
  const WGPUBindGroupLayoutDescriptor group{.entryCount = entries.size(),
                                            .entries = entries.data()};
  group_layout_.reset(wgpu().DeviceCreateBindGroupLayout(device, &group));

  WGPUBindGroupLayout groups = group_layout_.get();
  const WGPUPipelineLayoutDescriptor layout_descriptor{.bindGroupLayoutCount = 1,
                                                       .bindGroupLayouts = &groups};
  const Owned<WGPUPipelineLayout, &Api::PipelineLayoutRelease> layout(
      wgpu().DeviceCreatePipelineLayout(device, &layout_descriptor));
  check("create a pipeline's layout");

  const WGPUComputePipelineDescriptor descriptor{
      .layout = layout.get(),
      .compute = {.module = module.get(), .entryPoint = view_of(source.entry)}};
  pipeline_.reset(wgpu().DeviceCreateComputePipeline(device, &descriptor));
  check_compiled();
}

}  // namespace isotach::webgpu
