#include "backends/vulkan/pipeline.hpp"

#include <cstring>
#include <vector>

#include <fmt/format.h>

namespace isotach::vulkan {
namespace {

std::string contents_of(const Gpu& gpu, VkPipelineCache pipeline_cache) {
  std::size_t size = 0;
  check(vk().GetPipelineCacheData(gpu.device(), pipeline_cache, &size, nullptr), "save a pipeline");
  std::string bytes(size, '\0');
  check(vk().GetPipelineCacheData(gpu.device(), pipeline_cache, &size, bytes.data()),
        "save a pipeline");
  bytes.resize(size);
  return bytes;
}

}  // namespace

Pipeline::Pipeline(const Gpu& gpu, const Source& source, std::string_view spirv,
                   const CompileCache& cache)
    : set_layout_(gpu, vk().DestroyDescriptorSetLayout),
      layout_(gpu, vk().DestroyPipelineLayout),
      pipeline_(gpu, vk().DestroyPipeline) {
  create_layout(gpu, source);

  std::vector<std::uint32_t> words(spirv.size() / 4);
  std::memcpy(words.data(), spirv.data(), 4 * words.size());
  const Owned<VkShaderModule> module(
      gpu, vk().CreateShaderModule,
      VkShaderModuleCreateInfo{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                               .codeSize = 4 * words.size(),
                               .pCode = words.data()},
      vk().DestroyShaderModule);

  const Physical& physical = gpu.physical();
  const std::string key = fmt::format("pipeline {} {} {}\n{}", physical.info.name,
                                      physical.info.driver, physical.pipeline_cache_id, spirv);
  const std::optional<std::string> saved = cache.find(key);
  const Owned<VkPipelineCache> pipeline_cache(
      gpu, vk().CreatePipelineCache,
      VkPipelineCacheCreateInfo{.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                .initialDataSize = saved ? saved->size() : 0,
                                .pInitialData = saved ? saved->data() : nullptr},
      vk().DestroyPipelineCache);

  const VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module.get(),
                .pName = source.entry.c_str()},
      .layout = layout_.get()};
  check(vk().CreateComputePipelines(gpu.device(), pipeline_cache.get(), 1, &info, nullptr,
                                    pipeline_.out()),
        fmt::format("build the pipeline of kernel {}", source.name));
  if (!saved) cache.store(key, contents_of(gpu, pipeline_cache.get()));
}

void Pipeline::create_layout(const Gpu& gpu, const Source& source) {
  std::vector<VkDescriptorSetLayoutBinding> bindings(source.buffer_accesses().size());
  for (std::uint32_t i = 0; i < bindings.size(); ++i) {
    bindings[i] = {.binding = i,
                   .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                   .descriptorCount = 1,
                   .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT};
  }
  const VkDescriptorSetLayoutCreateInfo set{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
      .bindingCount = narrow<std::uint32_t>(bindings.size()),
      .pBindings = bindings.data()};
  check(vk().CreateDescriptorSetLayout(gpu.device(), &set, nullptr, set_layout_.out()),
        "create a layout");

  const VkPushConstantRange scalars{.stageFlags = VK_SHADER_STAGE_COMPUTE_BIT,
                                    .size = source.scalar_bytes()};
  const VkPipelineLayoutCreateInfo layout{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                          .setLayoutCount = 1,
                                          .pSetLayouts = &set_layout_.get(),
                                          .pushConstantRangeCount = scalars.size == 0 ? 0U : 1U,
                                          .pPushConstantRanges = &scalars};
  check(vk().CreatePipelineLayout(gpu.device(), &layout, nullptr, layout_.out()),
        "create a layout");
}

}  // namespace isotach::vulkan
