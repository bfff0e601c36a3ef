#include "backends/webgpu/user_pipeline.hpp"

#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"
#include "runtime/webgpu_rules.hpp"

namespace isotach::webgpu {

void check_module(const Module& module, const ModuleLimits& limits) {
  webgpu_rules::check_slots(module, limits.bind_groups, limits.uniform_bytes);
  for (const Slot& slot : module.slots) {
    if (slot.kind != Slot::Kind::push || slot.contents.size() <= limits.push_bytes) continue;
    throw Error(ErrorKind::unsupported,
                fmt::format("{}: '{}' has {} bytes, and the device has {} for push constants",
                            module.name, slot.name, slot.contents.size(), limits.push_bytes),
                "make it var<uniform>");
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
    webgpu_rules::check_not_empty(name_, slot.name, all.back().bytes);  // or wgpu-native aborts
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
