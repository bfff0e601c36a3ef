#include "backends/vulkan/statistics.hpp"

#include <fmt/format.h>

#include "backends/vulkan/pipeline.hpp"
#include "backends/vulkan/requirements.hpp"

namespace isotach::vulkan {
namespace {

Physical find_physical(const std::string& uuid) {
  for (const Physical& physical : physical_devices()) {
    if (physical.info.uuid == uuid) return physical;
  }
  throw Error(ErrorKind::device, fmt::format("Vulkan has no device with the UUID {}", uuid),
              install_a_driver);
}

/// Calls one of the extension's functions twice: for the length of its list, then for the list.
template <class Function, class Subject, class Item>
std::vector<Item> list(const Gpu& gpu, const char* name, const Subject& subject, Item blank) {
  const auto function = reinterpret_cast<Function>(vk().GetDeviceProcAddr(gpu.device(), name));
  if (function == nullptr) return {};
  std::uint32_t count = 0;
  check(function(gpu.device(), &subject, &count, nullptr), "describe a pipeline");
  std::vector<Item> items(count, blank);
  check(function(gpu.device(), &subject, &count, items.data()), "describe a pipeline");
  items.resize(count);
  return items;
}

std::map<std::string, u64> counts_of(const Gpu& gpu, VkPipeline pipeline) {
  std::map<std::string, u64> counts;
  for (const VkPipelineExecutableStatisticKHR& found :
       list<PFN_vkGetPipelineExecutableStatisticsKHR>(
           gpu, "vkGetPipelineExecutableStatisticsKHR",
           VkPipelineExecutableInfoKHR{.sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR,
                                       .pipeline = pipeline,
                                       .executableIndex = 0},
           VkPipelineExecutableStatisticKHR{
               .sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR})) {
    if (found.format == VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR)
      counts.emplace(found.name, found.value.u64);
    if (found.format == VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_INT64_KHR && found.value.i64 >= 0)
      counts.emplace(found.name, narrow<u64>(found.value.i64));
  }
  return counts;
}

}  // namespace

Statistics statistics_of(const Module& module, const std::string& uuid, bool is_webgpu) {
  const Gpu gpu(find_physical(uuid), is_webgpu ? Purpose::inspect_webgpu : Purpose::inspect);
  Statistics statistics{.driver = gpu.physical().info.driver};
  if (!gpu.features().has_statistics()) return statistics;

  check_requirements(gpu, module);
  // A pipeline from the cache may have been stored without its statistics.
  const Pipeline pipeline(gpu, module, CompileCache(std::nullopt));
  const auto executables = list<PFN_vkGetPipelineExecutablePropertiesKHR>(
      gpu, "vkGetPipelineExecutablePropertiesKHR",
      VkPipelineInfoKHR{.sType = VK_STRUCTURE_TYPE_PIPELINE_INFO_KHR,
                        .pipeline = pipeline.handle()},
      VkPipelineExecutablePropertiesKHR{.sType =
                                            VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_PROPERTIES_KHR});
  if (executables.empty()) return statistics;
  statistics.subgroup_size = executables.front().subgroupSize;
  statistics.counts = counts_of(gpu, pipeline.handle());
  return statistics;
}

}  // namespace isotach::vulkan
