#include "backends/vulkan/pipeline.hpp"

#include <algorithm>
#include <array>
#include <cstring>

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

std::vector<std::uint32_t> words_of(std::string_view spirv) {
  std::vector<std::uint32_t> words(spirv.size() / 4);
  std::memcpy(words.data(), spirv.data(), 4 * words.size());
  return words;
}

Pipeline::Pipeline(const Gpu& gpu, const Module& module, const CompileCache& cache)
    : gpu_(gpu), layout_(gpu, vk().DestroyPipelineLayout), pipeline_(gpu, vk().DestroyPipeline) {
  take_slots(module.slots);
  create_layout();
  create_pipeline(module, cache);
}

void Pipeline::take_slots(std::span<const Slot> slots) {
  std::size_t buffers = 0;
  for (const Slot& slot : slots) {
    if (slot.kind == Slot::Kind::push) {
      push_constants_ = slot.contents;
    } else if (slot.kind == Slot::Kind::uniform) {
      add_binding(slot, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, uniforms_.size());
      const Memory& memory =
          uniforms_.emplace_back(gpu_, slot.contents.size(), Memory::Place::uniform);
      std::ranges::copy(slot.contents, memory.mapped());
      uniform_ranges_.push_back({memory.buffer(), 0, slot.contents.size()});
    } else {
      add_binding(slot, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, buffers++);
    }
  }
}

void Pipeline::add_binding(const Slot& slot, VkDescriptorType type, std::size_t place) {
  if (sets_.empty() || sets_.back().number != slot.set) sets_.push_back({.number = slot.set});
  std::vector<Run>& runs = sets_.back().runs;
  if (runs.empty() || runs.back().type != type ||
      runs.back().binding + runs.back().count != slot.binding) {
    runs.push_back({.type = type, .binding = slot.binding, .first = place});
  }
  ++runs.back().count;
}

void Pipeline::create_layout() {
  std::vector<VkDescriptorSetLayout> handles;
  const auto add_set = [&](std::span<const VkDescriptorSetLayoutBinding> bindings) {
    const VkDescriptorSetLayoutCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .bindingCount = narrow<std::uint32_t>(bindings.size()),
        .pBindings = bindings.data()};
    set_layouts_.emplace_back(gpu_, vk().CreateDescriptorSetLayout, info,
                              vk().DestroyDescriptorSetLayout);
    handles.push_back(set_layouts_.back().get());
  };
  for (const Set& set : sets_) {
    while (handles.size() < set.number) add_set({});
    std::vector<VkDescriptorSetLayoutBinding> bindings;
    for (const Run& run : set.runs) {
      for (std::uint32_t i = 0; i < run.count; ++i) {
        bindings.push_back({.binding = run.binding + i,
                            .descriptorType = run.type,
                            .descriptorCount = 1,
                            .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT});
      }
    }
    add_set(bindings);
  }

  const VkPushConstantRange push{.stageFlags = VK_SHADER_STAGE_COMPUTE_BIT,
                                 .size = narrow<std::uint32_t>(push_constants_.size())};
  const VkPipelineLayoutCreateInfo layout{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                          .setLayoutCount = narrow<std::uint32_t>(handles.size()),
                                          .pSetLayouts = handles.data(),
                                          .pushConstantRangeCount = push.size == 0 ? 0U : 1U,
                                          .pPushConstantRanges = &push};
  check(vk().CreatePipelineLayout(gpu_.device(), &layout, nullptr, layout_.out()),
        "create a layout");
}

void Pipeline::create_pipeline(const Module& module, const CompileCache& cache) {
  const std::vector<std::uint32_t> words = words_of(module.code);
  const Owned<VkShaderModule> shader(
      gpu_, vk().CreateShaderModule,
      VkShaderModuleCreateInfo{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                               .codeSize = 4 * words.size(),
                               .pCode = words.data()},
      vk().DestroyShaderModule);

  const Physical& physical = gpu_.physical();
  const std::string key =
      fmt::format("pipeline {} {} {} {}\n{}", physical.info.name, physical.info.driver,
                  physical.pipeline_cache_id, module.entry, module.code);
  const std::optional<std::string> saved = cache.find(key);
  const Owned<VkPipelineCache> pipeline_cache(
      gpu_, vk().CreatePipelineCache,
      VkPipelineCacheCreateInfo{.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                .initialDataSize = saved ? saved->size() : 0,
                                .pInitialData = saved ? saved->data() : nullptr},
      vk().DestroyPipelineCache);

  VkPipelineCreateFlags flags = 0;
  if (gpu_.features().has_statistics()) flags |= VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR;
  // Matrices need full subgroups. Those then have the device's usual size, which is what
  // Features::matrices promises, since nothing here allows the size to vary.
  VkPipelineShaderStageCreateFlags stage_flags = 0;
  if (uses_matrices(words))
    stage_flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
  const VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .flags = flags,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .flags = stage_flags,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = shader.get(),
                .pName = module.entry.c_str()},
      .layout = layout_.get()};
  check(vk().CreateComputePipelines(gpu_.device(), pipeline_cache.get(), 1, &info, nullptr,
                                    pipeline_.out()),
        fmt::format("build the pipeline of kernel {}", module.name));
  if (!saved) cache.store(key, contents_of(gpu_, pipeline_cache.get()));
}

void Pipeline::bind(Batch& batch, VkCommandBuffer commands, std::span<const Slice> buffers,
                    std::span<const Scalar> scalars) const {
  vk().CmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline_.get());

  std::array<VkDescriptorBufferInfo, most_buffers> ranges{};
  std::ranges::transform(buffers, ranges.begin(), [](const Slice& slice) {
    // An odd number of f16s ends within a word, and every allocation has the rest of it.
    return VkDescriptorBufferInfo{buffer_of(*slice.allocation), slice.offset,
                                  round_up(slice.bytes, 4)};
  });
  for (const Set& set : sets_) {
    VkDescriptorSet handle = batch.descriptor_set(set_layouts_[set.number].get());
    for (const Run& run : set.runs) {
      const bool is_uniform = run.type == VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
      // A count beyond one binding's runs on into the following ones.
      const VkWriteDescriptorSet update{
          .sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
          .dstSet = handle,
          .dstBinding = run.binding,
          .descriptorCount = run.count,
          .descriptorType = run.type,
          .pBufferInfo = is_uniform ? &uniform_ranges_[run.first] : &ranges[run.first]};
      vk().UpdateDescriptorSets(gpu_.device(), 1, &update, 0, nullptr);
    }
    vk().CmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout_.get(), set.number,
                               1, &handle, 0, nullptr);
  }

  if (push_constants_.empty()) return;
  std::array<std::byte, most_scalar_bytes> block{};
  std::span<const std::byte> bytes = push_constants_;
  if (!scalars.empty()) bytes = std::span(block).first(pack_scalars(scalars, block));
  vk().CmdPushConstants(commands, layout_.get(), VK_SHADER_STAGE_COMPUTE_BIT, 0,
                        narrow<std::uint32_t>(bytes.size()), bytes.data());
}

}  // namespace isotach::vulkan
