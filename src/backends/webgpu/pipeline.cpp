#include "backends/webgpu/pipeline.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/dtype.hpp"
#include "base/text.hpp"
#include "runtime/compiler.hpp"

namespace isotach::webgpu {
namespace {

WGPUBufferBindingLayout storage_binding(Access access) {
  return {.type = access == Access::read ? WGPUBufferBindingType_ReadOnlyStorage
                                         : WGPUBufferBindingType_Storage};
}

/// wgpu takes for granted that its strings are UTF-8, which a file's name need not be.
std::string ascii_label(std::string name) {
  std::ranges::replace_if(name, [](char c) { return c < ' ' || c > '~'; }, '?');
  return name;
}

}  // namespace

Pipeline::Pipeline(WGPUDevice device, const Source& source)
    : device_(device),
      accesses_(source.buffer_accesses()),
      has_scalars_(source.scalar_bytes() != 0) {
  const auto add_entry = [&](WGPUBufferBindingLayout buffer) {
    entries_.push_back({0, narrow<std::uint32_t>(entries_.size()), buffer});
  };
  for (const Access access : accesses_) add_entry(storage_binding(access));
  if (has_scalars_) add_entry({.type = WGPUBufferBindingType_Uniform, .hasDynamicOffset = 1});
  const OwnedLayout layout = create_layout();
  check("create a pipeline's layout");

  const auto failure =
      compile(source.text, source.name,
              {.layout = layout.get(), .compute = {.entryPoint = view_of(source.entry)}});
  if (failure) throw compile_error(source, failure->message);
}

Pipeline::Pipeline(WGPUDevice device, const Module& module) : device_(device) {
  for (const Slot& slot : module.slots) {
    if (slot.kind == Slot::Kind::buffer) {
      accesses_.push_back(slot.access);
      entries_.push_back({slot.set, slot.binding, storage_binding(slot.access)});
    } else if (slot.kind == Slot::Kind::uniform) {
      entries_.push_back({slot.set, slot.binding, {.type = WGPUBufferBindingType_Uniform}});
    } else {
      ensure(slot.kind == Slot::Kind::push, "a WGSL module has one of CUDA's slots");
      push_constants_ = slot.contents;
      push_constants_.resize(round_up(slot.contents.size(), 4));
    }
  }
  const OwnedLayout layout = create_layout();
  if (const auto failure = take_error()) {
    throw Error(
        ErrorKind::unsupported,
        fmt::format("WebGPU refuses the bindings of {}:\n{}", module.name, trim(failure->message)),
        "use fewer bindings, or lower numbers for them");
  }

  const auto failure =
      compile(module.code, ascii_label(module.name),
              {.layout = layout.get(), .compute = {.entryPoint = view_of(module.entry)}});
  if (!failure) return;
  throw Error(ErrorKind::compile,
              fmt::format("{} does not compile:\n{}", module.name, trim(failure->message)),
              "correct the WGSL there");
}

Pipeline::OwnedLayout Pipeline::create_layout() {
  std::vector<std::vector<WGPUBindGroupLayoutEntry>> groups;  // those in a gap stay empty
  for (const Entry& entry : entries_) {
    groups.resize(std::max(groups.size(), std::size_t{entry.group} + 1));
    groups[entry.group].push_back(
        {.binding = entry.binding, .visibility = WGPUShaderStage_Compute, .buffer = entry.buffer});
  }
  std::vector<WGPUBindGroupLayout> handles;
  for (const auto& entries : groups) {
    const WGPUBindGroupLayoutDescriptor group{.entryCount = entries.size(),
                                              .entries = entries.data()};
    group_layouts_.emplace_back(wgpu().DeviceCreateBindGroupLayout(device_, &group));
    handles.push_back(group_layouts_.back().get());
  }

  const WGPUPushConstantRange range{WGPUShaderStage_Compute, 0,
                                    narrow<std::uint32_t>(push_constants_.size())};
  const WGPUPipelineLayoutExtras extras{
      .chain = {.sType = static_cast<WGPUSType>(WGPUSType_PipelineLayoutExtras)},
      .pushConstantRangeCount = 1,
      .pushConstantRanges = &range};
  const WGPUPipelineLayoutDescriptor descriptor{
      .nextInChain = push_constants_.empty() ? nullptr : &extras.chain,
      .bindGroupLayoutCount = handles.size(),
      .bindGroupLayouts = handles.data()};
  return OwnedLayout(wgpu().DeviceCreatePipelineLayout(device_, &descriptor));
}

std::optional<Failure> Pipeline::compile(std::string_view code, std::string_view label,
                                         WGPUComputePipelineDescriptor descriptor) {
  const WGPUShaderSourceWGSL wgsl{.chain = {.sType = WGPUSType_ShaderSourceWGSL},
                                  .code = view_of(code)};
  const WGPUShaderModuleDescriptor module_descriptor{.nextInChain = &wgsl.chain,
                                                     .label = view_of(label)};
  const Owned<WGPUShaderModule, &Api::ShaderModuleRelease> module(
      wgpu().DeviceCreateShaderModule(device_, &module_descriptor));
  if (auto failure = take_error()) return failure;
  descriptor.compute.module = module.get();
  pipeline_.reset(wgpu().DeviceCreateComputePipeline(device_, &descriptor));
  return take_error();
}

std::vector<OwnedBindGroup> Pipeline::bind(std::span<const Range> ranges) const {
  ensure(ranges.size() == entries_.size(), "a launch does not fill its kernel's bindings");
  std::vector<OwnedBindGroup> bound;
  for (std::size_t group = 0; group < group_layouts_.size(); ++group) {
    std::vector<WGPUBindGroupEntry> entries;
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      if (entries_[i].group != group) continue;
      entries.push_back({.binding = entries_[i].binding,
                         .buffer = ranges[i].buffer,
                         .offset = ranges[i].offset,
                         .size = ranges[i].bytes});
    }
    const WGPUBindGroupDescriptor descriptor{.layout = group_layouts_[group].get(),
                                             .entryCount = entries.size(),
                                             .entries = entries.data()};
    bound.emplace_back(wgpu().DeviceCreateBindGroup(device_, &descriptor));
    check("bind a kernel's buffers");
  }
  return bound;
}

void Pipeline::dispatch(WGPUComputePassEncoder pass, std::span<const OwnedBindGroup> bound,
                        std::uint32_t scalars_at, Dim3 groups) const {
  wgpu().ComputePassEncoderSetPipeline(pass, pipeline_.get());
  for (std::uint32_t i = 0; i < bound.size(); ++i)
    wgpu().ComputePassEncoderSetBindGroup(pass, i, bound[i].get(), has_scalars_ ? 1 : 0,
                                          &scalars_at);
  if (!push_constants_.empty()) {
    wgpu().ComputePassEncoderSetPushConstants(
        pass, 0, narrow<std::uint32_t>(push_constants_.size()), push_constants_.data());
  }
  wgpu().ComputePassEncoderDispatchWorkgroups(pass, groups.x, groups.y, groups.z);
}

}  // namespace isotach::webgpu
