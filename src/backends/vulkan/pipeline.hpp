#pragma once

#include <deque>
#include <span>
#include <string_view>
#include <vector>

#include "backends/vulkan/batch.hpp"

namespace isotach::vulkan {

std::vector<std::uint32_t> words_of(std::string_view spirv);

/// A compute pipeline with its layout, and the uniforms and push constants of its module.
class Pipeline final : public Program {
 public:
  /// Keeps what the driver makes of the code in `cache` too: that is the slower of two compiles.
  Pipeline(const Gpu& gpu, const Module& module, const CompileCache& cache);

  VkPipeline handle() const { return pipeline_.get(); }

  /// How many descriptor sets `bind` takes from its batch.
  std::size_t set_count() const { return sets_.size(); }

  /// Records all that comes before a dispatch. Scalars, if any, replace the push constants.
  void bind(Batch& batch, VkCommandBuffer commands, std::span<const Slice> buffers,
            std::span<const Scalar> scalars) const;

 private:
  /// Consecutive bindings of one type, which one write fills.
  struct Run {
    VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER;
    std::uint32_t binding = 0;
    std::uint32_t count = 0;
    std::size_t first = 0;  ///< Its place among the launch's buffers, or among the uniforms.
  };

  struct Set {
    std::uint32_t number = 0;
    std::vector<Run> runs{};
  };

  void take_slots(std::span<const Slot> slots);
  void add_binding(const Slot& slot, VkDescriptorType type, std::size_t place);
  void create_layout();
  void create_pipeline(const Module& module, const CompileCache& cache);

  const Gpu& gpu_;
  std::vector<Set> sets_;  // those that have bindings
  std::deque<Memory> uniforms_;
  std::vector<VkDescriptorBufferInfo> uniform_ranges_;
  std::vector<std::byte> push_constants_;
  std::deque<Owned<VkDescriptorSetLayout>> set_layouts_;  // by number, so gaps have empty ones
  Owned<VkPipelineLayout> layout_;
  Owned<VkPipeline> pipeline_;
};

}  // namespace isotach::vulkan
