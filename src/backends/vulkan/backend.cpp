#include "backends/vulkan/backend.hpp"

#include <utility>

#include "backends/vulkan/pipeline.hpp"
#include "backends/vulkan/queue.hpp"
#include "backends/vulkan/shaderc.hpp"

namespace isotach::vulkan {
namespace {

class VulkanDriver final : public Driver {
 public:
  VulkanDriver(Physical physical, std::shared_ptr<const Shaderc> compiler)
      : compiler_(std::move(compiler)), gpu_(std::move(physical)), queue_(gpu_) {}

  Target target() const override { return gpu_.physical().target; }

  std::unique_ptr<Allocation> allocate(u64 bytes) override {
    return std::make_unique<Memory>(gpu_, bytes, Memory::Place::device);
  }

  std::unique_ptr<Program> load(const Source& source, const CompileCache& cache) override {
    return std::make_unique<Pipeline>(gpu_, source, cache.compile(*compiler_, source), cache);
  }

  Queue& queue() override { return queue_; }

 private:
  std::shared_ptr<const Shaderc> compiler_;
  Gpu gpu_;
  BatchQueue queue_;
};

}  // namespace

std::vector<Adapter> adapters() {
  // Some drivers fail here when they are installed but their GPU is not, which means no device.
  std::uint32_t count = 0;
  if (vk().EnumeratePhysicalDevices(vk().instance, &count, nullptr) < VK_SUCCESS) count = 0;
  std::vector<VkPhysicalDevice> handles(count);
  if (count != 0)
    check(vk().EnumeratePhysicalDevices(vk().instance, &count, handles.data()), "list its devices");
  handles.resize(count);

  std::vector<Adapter> found;
  std::shared_ptr<const Shaderc> compiler;
  for (VkPhysicalDevice handle : handles) {
    std::optional<Physical> physical = describe(handle);
    if (!physical) continue;
    if (!compiler) compiler = std::make_shared<const Shaderc>();
    physical->info.compiler = compiler->version();
    found.push_back({physical->info,
                     [described = *physical, compiler] {
                       return std::make_unique<VulkanDriver>(described, compiler);
                     },
                     physical->target.limits.buffer_bytes});
  }
  if (found.empty())
    throw Error(ErrorKind::device, "no device supports Vulkan 1.1", install_a_driver);
  return found;
}

}  // namespace isotach::vulkan
