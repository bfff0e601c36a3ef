#pragma once

#include <memory>
#include <string>

#include "backends/vulkan/tools.hpp"
#include "runtime/compiler.hpp"

namespace isotach::vulkan {

/// shaderc, compiling GLSL to SPIR-V.
class Shaderc final : public Compiler {
 public:
  enum class Output : std::uint8_t { text, vulkan_1_1, vulkan_1_2 };

  /// Loads it the first time.
  static const Shaderc& instance();

  /// "shaderc, glslang generator 11". shaderc has no call that tells its own release.
  const std::string& version() const { return version_; }

  std::string identity() const override;
  std::string compile(const Source& source) const override;
  bool has_extension(std::string_view name) const;
  GlslResult translate(const GlslJob& job, Output output) const;

 private:
  struct Api;

  Shaderc();

  std::shared_ptr<const Api> api_;
  std::string version_;
};

}  // namespace isotach::vulkan
