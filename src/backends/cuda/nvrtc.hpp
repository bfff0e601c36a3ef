#pragma once

#include <memory>
#include <string>

#include "runtime/compiler.hpp"

namespace isotach::cuda {

/// NVRTC, compiling for one architecture.
class Nvrtc final : public Compiler {
 public:
  /// `architecture` is 90 for sm_90. A driver runs no code from a later major version of CUDA than
  /// its own, so `newest_major` bounds which NVRTC is loaded.
  explicit Nvrtc(int architecture, int newest_major = 13);

  /// "NVRTC 13.0"
  const std::string& version() const { return version_; }

  std::string identity() const override;

  /// A cubin, or PTX for the driver to finish if the GPU is newer than this NVRTC.
  std::string compile(const Source& source) const override;

 private:
  struct Api;

  std::shared_ptr<const Api> api_;
  std::string version_;
  std::string target_flag_;
  bool gives_ptx_ = false;
};

}  // namespace isotach::cuda
