#include "backends/vulkan/memory.hpp"

namespace isotach::vulkan {
namespace {

std::uint32_t memory_type(const Gpu& gpu, std::uint32_t allowed, Memory::Place place) {
  constexpr VkMemoryPropertyFlags local = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  constexpr VkMemoryPropertyFlags cached = VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
  constexpr VkMemoryPropertyFlags mappable =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  // The host reads uncached memory many times slower, and so does a GPU the host's memory.
  const VkMemoryPropertyFlags needed = place == Memory::Place::device ? local : mappable;
  const VkMemoryPropertyFlags fast = place == Memory::Place::host ? cached : local;
  const VkPhysicalDeviceMemoryProperties& memory = gpu.physical().memory;
  for (const VkMemoryPropertyFlags wanted : {needed | fast, needed}) {
    for (std::uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
      const bool is_allowed = ((allowed >> type) & 1U) != 0;
      if (is_allowed && (memory.memoryTypes[type].propertyFlags & wanted) == wanted) return type;
    }
  }
  internal_error("a memory type that Vulkan guarantees is missing");
}

VkBufferUsageFlags usage_of(Memory::Place place) {
  if (place == Memory::Place::uniform) return VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT;
  return VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
         VK_BUFFER_USAGE_TRANSFER_DST_BIT;
}

}  // namespace

Memory::Memory(const Gpu& gpu, u64 bytes, Place place)
    : memory_(gpu, vk().FreeMemory),
      buffer_(gpu, vk().CreateBuffer,
              VkBufferCreateInfo{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                 .size = bytes,
                                 .usage = usage_of(place)},
              vk().DestroyBuffer) {
  VkMemoryRequirements needs{};
  vk().GetBufferMemoryRequirements(gpu.device(), buffer_.get(), &needs);
  const VkMemoryAllocateInfo info{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                  .allocationSize = needs.size,
                                  .memoryTypeIndex = memory_type(gpu, needs.memoryTypeBits, place)};
  check(vk().AllocateMemory(gpu.device(), &info, nullptr, memory_.out()), "allocate a buffer");
  check(vk().BindBufferMemory(gpu.device(), buffer_.get(), memory_.get(), 0), "bind a buffer");
  if (place != Place::device) {
    check(vk().MapMemory(gpu.device(), memory_.get(), 0, VK_WHOLE_SIZE, 0, &mapped_),
          "map a buffer");
  }
}

}  // namespace isotach::vulkan
