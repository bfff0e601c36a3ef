#pragma once

#include <string_view>

#include "backends/vulkan/gpu.hpp"

namespace isotach::vulkan {

/// A compute pipeline with its layout: buffers in set 0, scalars as push constants.
class Pipeline final : public Program {
 public:
  /// Keeps what the driver makes of `spirv` in `cache` too: that is the slower of the two compiles.
  Pipeline(const Gpu& gpu, const Source& source, std::string_view spirv, const CompileCache& cache);

  VkPipeline handle() const { return pipeline_.get(); }
  VkPipelineLayout layout() const { return layout_.get(); }
  const VkDescriptorSetLayout& set_layout() const { return set_layout_.get(); }

 private:
  void create_layout(const Gpu& gpu, const Source& source);

  Owned<VkDescriptorSetLayout> set_layout_;
  Owned<VkPipelineLayout> layout_;
  Owned<VkPipeline> pipeline_;
};

}  // namespace isotach::vulkan
