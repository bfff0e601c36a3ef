// libisotach-tap, a Vulkan layer that captures and replaces shader modules. It is loaded into Node
// as well as into isotach, so it uses nothing of the library.

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <vulkan/vk_layer.h>

#include "explain/layer/protocol.hpp"

namespace isotach::explain {
namespace {

using Words = std::span<const std::uint32_t>;

/// Empty if there is no such file.
std::vector<std::uint32_t> read_words(const std::string& path) {
  std::vector<std::uint32_t> words;
  std::FILE* file = std::fopen(path.c_str(), "rb");
  if (file == nullptr) return words;
  for (std::uint32_t word = 0; std::fread(&word, sizeof word, 1, file) == 1;) words.push_back(word);
  std::fclose(file);
  return words;
}

void capture(const std::string& folder, Words words) {
  static std::atomic<unsigned> count;
  const std::string path = folder + tap_protocol::captures + "/" + std::to_string(count++);
  std::FILE* file = std::fopen(path.c_str(), "wb");
  if (file == nullptr) return;  // nobody is listening
  const bool is_whole = std::fwrite(words.data(), words.size_bytes(), 1, file) == 1;
  if (std::fclose(file) != 0 || !is_whole) std::remove(path.c_str());
}

/// Empty if the module is to stay as it is.
std::vector<std::uint32_t> take_substitute(const std::string& folder, Words words) {
  if (!std::ranges::equal(words, read_words(folder + tap_protocol::original))) return {};
  const std::string path = folder + tap_protocol::substitute;
  std::vector<std::uint32_t> substitute = read_words(path);
  if (!substitute.empty()) std::remove(path.c_str());
  return substitute;
}

/// The way down from this layer, for one instance or one device.
struct Next {
  VkInstance instance = nullptr;
  PFN_vkGetInstanceProcAddr instance_function = nullptr;
  PFN_vkGetDeviceProcAddr device_function = nullptr;
};

/// A handle starts with the loader's dispatch table, which an instance shares with its physical
/// devices. Entries are overwritten when an address is used again, and so need no removing.
class Chains {
 public:
  static Next of(const void* handle) {
    const std::scoped_lock lock(all().mutex_);
    return all().next_[key_of(handle)];
  }

  static void add(const void* handle, const Next& next) {
    const std::scoped_lock lock(all().mutex_);
    all().next_[key_of(handle)] = next;
  }

 private:
  static const void* key_of(const void* handle) { return *static_cast<const void* const*>(handle); }

  static Chains& all() {
    static Chains chains;
    return chains;
  }

  std::mutex mutex_;
  std::map<const void*, Next> next_;
};

/// Takes this layer's link off the list that the loader has put in a create-info.
template <class LoaderInfo>
auto take_link(const void* chain, VkStructureType type) {
  const auto* info = static_cast<const LoaderInfo*>(chain);
  while (info->sType != type || info->function != VK_LAYER_LINK_INFO)
    info = static_cast<const LoaderInfo*>(info->pNext);
  const auto link = *info->u.pLayerInfo;
  const_cast<LoaderInfo*>(info)->u.pLayerInfo = link.pNext;
  return link;
}

VKAPI_ATTR VkResult VKAPI_CALL create_instance(const VkInstanceCreateInfo* info,
                                               const VkAllocationCallbacks* allocator,
                                               VkInstance* instance) {
  const auto link = take_link<VkLayerInstanceCreateInfo>(
      info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
  const auto create = reinterpret_cast<PFN_vkCreateInstance>(
      link.pfnNextGetInstanceProcAddr(nullptr, "vkCreateInstance"));
  const VkResult result = create(info, allocator, instance);
  if (result == VK_SUCCESS) Chains::add(*instance, {*instance, link.pfnNextGetInstanceProcAddr});
  return result;
}

VKAPI_ATTR VkResult VKAPI_CALL create_device(VkPhysicalDevice physical,
                                             const VkDeviceCreateInfo* info,
                                             const VkAllocationCallbacks* allocator,
                                             VkDevice* device) {
  const auto link =
      take_link<VkLayerDeviceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
  const auto create = reinterpret_cast<PFN_vkCreateDevice>(
      link.pfnNextGetInstanceProcAddr(Chains::of(physical).instance, "vkCreateDevice"));
  const VkResult result = create(physical, info, allocator, device);
  if (result == VK_SUCCESS)
    Chains::add(*device, {.device_function = link.pfnNextGetDeviceProcAddr});
  return result;
}

VKAPI_ATTR VkResult VKAPI_CALL create_module(VkDevice device, const VkShaderModuleCreateInfo* info,
                                             const VkAllocationCallbacks* allocator,
                                             VkShaderModule* module) {
  VkShaderModuleCreateInfo given = *info;
  std::vector<std::uint32_t> substitute;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing here sets a variable
  if (const char* variable = std::getenv(tap_protocol::folder_variable)) {
    const std::string folder = std::string(variable) + "/";
    const Words words(info->pCode, info->codeSize / sizeof(std::uint32_t));
    substitute = take_substitute(folder, words);
    const Words chosen = substitute.empty() ? words : Words(substitute);
    capture(folder, chosen);
    given.pCode = chosen.data();
    given.codeSize = chosen.size_bytes();
  }
  const auto create = reinterpret_cast<PFN_vkCreateShaderModule>(
      Chains::of(device).device_function(device, "vkCreateShaderModule"));
  return create(device, &given, allocator, module);
}

template <class Function>
PFN_vkVoidFunction erased(Function* function) {
  return reinterpret_cast<PFN_vkVoidFunction>(function);
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL device_function(VkDevice device, const char* name) {
  const std::string_view wanted = name;
  if (wanted == "vkGetDeviceProcAddr") return erased(device_function);
  if (wanted == "vkCreateShaderModule") return erased(create_module);
  return Chains::of(device).device_function(device, name);
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL instance_function(VkInstance instance, const char* name) {
  const std::string_view wanted = name;
  if (wanted == "vkGetInstanceProcAddr") return erased(instance_function);
  if (wanted == "vkCreateInstance") return erased(create_instance);
  if (wanted == "vkCreateDevice") return erased(create_device);
  if (wanted == "vkGetDeviceProcAddr") return erased(device_function);
  if (wanted == "vkCreateShaderModule") return erased(create_module);
  if (instance == nullptr) return nullptr;
  const Next next = Chains::of(instance);
  return next.instance_function != nullptr ? next.instance_function(instance, name) : nullptr;
}

}  // namespace
}  // namespace isotach::explain

/// The manifest gives this to the loader as vkNegotiateLoaderLayerInterfaceVersion.
extern "C" [[gnu::visibility("default")]] VKAPI_ATTR VkResult VKAPI_CALL
isotach_tap_negotiate(VkNegotiateLayerInterface* interface) {
  constexpr std::uint32_t version = 2;
  if (interface->loaderLayerInterfaceVersion < version) return VK_ERROR_INITIALIZATION_FAILED;
  interface->loaderLayerInterfaceVersion = version;
  interface->pfnGetInstanceProcAddr = isotach::explain::instance_function;
  interface->pfnGetDeviceProcAddr = isotach::explain::device_function;
  interface->pfnGetPhysicalDeviceProcAddr = nullptr;
  return VK_SUCCESS;
}
