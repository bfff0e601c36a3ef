#pragma once

#include <memory>
#include <string>

#include "runtime/compiler.hpp"

namespace isotach::vulkan {

/// shaderc, compiling GLSL to SPIR-V for Vulkan 1.1.
class Shaderc final : public Compiler {
 public:
  Shaderc();

  /// "shaderc, glslang generator 11". shaderc has no call that tells its own release.
  const std::string& version() const { return version_; }

  std::string identity() const override;
  std::string compile(const Source& source) const override;

 private:
  struct Api;

  std::shared_ptr<const Api> api_;
  std::string version_;
};

}  // namespace isotach::vulkan
