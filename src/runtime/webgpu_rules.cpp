#include "runtime/webgpu_rules.hpp"

#include <map>

#include <fmt/format.h>

namespace isotach::webgpu_rules {

void identify(std::span<Adapter> adapters, std::span<const Adapter> natives) {
  std::map<std::string, std::vector<Adapter*>> unknown;
  std::map<std::string, std::vector<const Adapter*>> known;
  for (Adapter& adapter : adapters) unknown[adapter.info.name].push_back(&adapter);
  for (const Adapter& native : natives) known[native.info.name].push_back(&native);
  for (const auto& [name, twins] : known) {
    for (std::size_t i = 0; twins.size() == unknown[name].size() && i < twins.size(); ++i) {
      Adapter& adapter = *unknown[name][i];
      adapter.info.uuid = twins[i]->info.uuid;
      adapter.info.memory_bytes = twins[i]->info.memory_bytes;
      adapter.largest_buffer = twins[i]->largest_buffer;
    }
  }
}

bool needs_snapshot(std::span<const Slice> buffers, std::span<const Access> accesses,
                    std::size_t binding) {
  if (accesses[binding] != Access::read) return false;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (buffers[i].allocation == buffers[binding].allocation && accesses[i] != Access::read)
      return true;
  }
  return false;
}

void check_slots(const Module& module, std::uint32_t bind_groups, u64 uniform_bytes) {
  for (const Slot& slot : module.slots) {
    if (slot.set >= bind_groups) {
      throw Error(ErrorKind::unsupported,
                  fmt::format("{}: '{}' is in group {}, and the device has {} groups", module.name,
                              slot.name, slot.set, bind_groups),
                  "number the groups from 0");
    }
    if (slot.kind == Slot::Kind::uniform && slot.contents.size() > uniform_bytes) {
      throw Error(ErrorKind::unsupported,
                  fmt::format("{}: '{}' has {} bytes, and the device allows a uniform {}",
                              module.name, slot.name, slot.contents.size(), uniform_bytes),
                  "make it var<storage>");
    }
  }
}

void check_not_empty(std::string_view kernel, std::string_view slot, u64 bytes) {
  if (bytes != 0) return;
  throw Error(
      ErrorKind::invalid_argument,
      fmt::format("{}: '{}' is given an empty array, which WebGPU cannot bind", kernel, slot),
      "give it one element or more");
}

}  // namespace isotach::webgpu_rules
