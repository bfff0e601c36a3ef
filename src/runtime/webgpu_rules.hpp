#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "runtime/driver.hpp"

// What WebGPU asks of both of its back ends, webgpu and dawn.
namespace isotach::webgpu_rules {

inline constexpr u64 word = 4;  // WebGPU copies nothing smaller

/// WebGPU tells neither a GPU's UUID nor its memory, and promises buffers larger than Vulkan will
/// allocate. Adapters keep Vulkan's order, so the n-th of a name is the n-th Vulkan device of that
/// name, if both found as many. This fills in `adapters` from those `natives`.
void identify(std::span<Adapter> adapters, std::span<const Adapter> natives);

/// WebGPU forbids binding one buffer both read-only and writable, even in parts that do not meet,
/// as the blocks of an LU factorisation are. Such an input must be read from a copy.
bool needs_snapshot(std::span<const Slice> buffers, std::span<const Access> accesses,
                    std::size_t binding);

/// Throws if a user's module has a group or a uniform beyond these limits.
void check_slots(const Module& module, std::uint32_t bind_groups, u64 uniform_bytes);

/// Throws if the array for a user's `slot` is empty.
void check_not_empty(std::string_view kernel, std::string_view slot, u64 bytes);

/// Writes any bytes by `write_words(offset, words)`. A word that they cover in part is read first.
template <class WriteWords>
void write_in_words(Queue& queue, Allocation& to, u64 offset, std::span<const std::byte> bytes,
                    const WriteWords& write_words) {
  while (!bytes.empty()) {
    const u64 skew = offset % word;
    u64 size = round_down<u64>(bytes.size(), word);
    if (skew == 0 && size != 0) {
      write_words(offset, bytes.first(size));
    } else {
      std::array<std::byte, word> merged{};
      size = std::min<u64>(bytes.size(), word - skew);
      queue.read(to, offset - skew, merged);
      std::memcpy(&merged[skew], bytes.data(), size);
      write_words(offset - skew, merged);
    }
    offset += size;
    bytes = bytes.subspan(size);
  }
}

}  // namespace isotach::webgpu_rules
