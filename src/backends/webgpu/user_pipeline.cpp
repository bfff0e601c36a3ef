#include "backends/webgpu/user_pipeline.hpp"

#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"

namespace isotach::webgpu {

void check_module(const Module& module, const ModuleLimits& limits) {
  for (const Slot& slot : module.slots) {
    const auto refuse = [&](std::string_view problem, std::string_view remedy) {
      throw Error(ErrorKind::unsupported,
                  fmt::format("{}: '{}' {}", module.name, slot.name, problem), remedy);
    };
    const u64 bytes = slot.contents.size();
    if (slot.set >= limits.bind_groups) {
      refuse(
          fmt::format("is in group {}, and the device has {} groups", slot.set, limits.bind_groups),
          "number the groups from 0");
    }
    if (slot.kind == Slot::Kind::uniform && bytes > limits.uniform_bytes) {
      refuse(fmt::format("has {} bytes, and the device allows a uniform {}", bytes,
                         limits.uniform_bytes),
             "make it var<storage>");
    }
    if (slot.kind == Slot::Kind::push && bytes > limits.push_bytes) {
      refuse(fmt::format("has {} bytes, and the device has {} for push constants", bytes,
                         limits.push_bytes),
             "make it var<uniform>");
    }
  }
}

UserPipeline::UserPipeline(WGPUDevice device, const Module& module, BindGroups& groups)
    : Pipeline(device, module), name_(module.name), groups_(groups) {
  for (const Slot& slot : module.slots) {
    if (slot.kind == Slot::Kind::push) continue;
    Bound& binding = bindings_.emplace_back(Bound{slot, nullptr});
    if (slot.kind != Slot::Kind::uniform) continue;
    binding.slot.contents.resize(round_up(slot.contents.size(), 16));
    binding.uniform = create_buffer(device, binding.slot.contents.size(),
                                    WGPUBufferUsage_Uniform | WGPUBufferUsage_CopyDst);
  }
}

std::vector<OwnedBindGroup> UserPipeline::bind(std::span<const Range> ranges) const {
  ensure(ranges.size() == accesses().size(), "a launch does not fill its kernel's bindings");
  const Owned<WGPUQueue, &Api::QueueRelease> queue(wgpu().DeviceGetQueue(device()));
  std::vector<Range> all;
  auto next = ranges.begin();
  for (const auto& [slot, uniform] : bindings_) {
    all.push_back(uniform ? Range{uniform.get(), 0, slot.contents.size()} : *next++);
    if (all.back().bytes == 0) {  // on which wgpu-native aborts
      throw Error(ErrorKind::invalid_argument,
                  fmt::format("{}: '{}' is given an empty array, which WebGPU cannot bind", name_,
                              slot.name),
                  "give it one element or more");
    }
    if (uniform)
      wgpu().QueueWriteBuffer(queue.get(), uniform.get(), 0, slot.contents.data(),
                              slot.contents.size());
  }
  std::vector<OwnedBindGroup> bound = Pipeline::bind(all);
  rehearse(bound);
  return bound;
}

// wgpu compares the buffers with the kernel's types only when it finishes an encoder, and a
// mismatch spoils all the work in it. So the first launch is recorded alone, and thrown away.
void UserPipeline::rehearse(std::span<const OwnedBindGroup> bound) const {
  const Owned<WGPUCommandEncoder, &Api::CommandEncoderRelease> encoder(
      wgpu().DeviceCreateCommandEncoder(device(), nullptr));
  const Owned<WGPUComputePassEncoder, &Api::ComputePassEncoderRelease> pass(
      wgpu().CommandEncoderBeginComputePass(encoder.get(), nullptr));
  dispatch(pass.get(), bound, 0, {});
  wgpu().ComputePassEncoderEnd(pass.get());
  const Owned<WGPUCommandBuffer, &Api::CommandBufferRelease> commands(
      wgpu().CommandEncoderFinish(encoder.get(), nullptr));
  if (const auto failure = take_error()) {
    throw Error(ErrorKind::invalid_argument,
                fmt::format("{} cannot run on these arrays:\n{}", name_, trim(failure->message)),
                "give each binding an array that is as large as its type");
  }
}

}  // namespace isotach::webgpu
