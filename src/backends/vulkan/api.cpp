#include "backends/vulkan/api.hpp"

#include <fmt/format.h>

#include "base/error.hpp"

namespace isotach::vulkan {

VkInstance Api::create_instance() const {
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .pEngineName = "isotach",
                                      .apiVersion = newest_version};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pApplicationInfo = &application};
  VkInstance created = VK_NULL_HANDLE;
  const VkResult result = CreateInstance(&info, nullptr, &created);
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER) {
    throw Error(ErrorKind::device, "no Vulkan driver was found", install_a_driver);
  }
  check(result, "start");
  return created;
}

const Api& vk() {
  static const Api& loaded = *new Api;  // never destroyed: a static Device may outlive it otherwise
  return loaded;
}

void check(VkResult result, std::string_view action) {
  if (result >= VK_SUCCESS) return;
  if (result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY) {
    throw Error(ErrorKind::out_of_memory, fmt::format("Vulkan has no memory left to {}", action),
                "free some arrays, or use smaller ones");
  }
  if (result == VK_ERROR_DEVICE_LOST) {
    throw Error(ErrorKind::device,
                fmt::format("the Vulkan device was lost as it tried to {}", action),
                "a kernel faulted or ran too long; close the device and open it again");
  }
  throw Error(ErrorKind::device,
              fmt::format("Vulkan failed to {} (VkResult {})", action, static_cast<int>(result)),
              "check the driver with vulkaninfo");
}

}  // namespace isotach::vulkan
