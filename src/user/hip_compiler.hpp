#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "backends/cuda/nvrtc.hpp"
#include "backends/hip/hiprtc.hpp"
#include "user/cuda_sources.hpp"
#include "user/frontend.hpp"

namespace isotach::user {

/// Compiles one request's .hip file, or finds it compiled. For an NVIDIA target it calls NVRTC,
/// which is all that hiprtc does there.
class HipCompiler {
 public:
  /// A code object for AMD. For NVIDIA a cubin, and its PTX.
  struct Output {
    std::string binary{};
    std::string ptx{};
    std::string log{};
  };

  HipCompiler(const CompileRequest& request, const Target& target, const CompileCache& cache);

  const CudaSources& sources() const { return sources_; }

  /// With a probe for the function `probed`, unless that is empty. Throws if it does not compile.
  Output compile(std::string_view probed) const;

  /// The same, but nothing if the probe may be what does not compile.
  std::optional<Output> try_probe(std::string_view probed) const;

 private:
  Output run_hiprtc(const hip::Hiprtc& hiprtc, const std::string& text) const;
  Output run_nvrtc(const cuda::Nvrtc& nvrtc, const std::string& text) const;
  Output run(std::string_view probed) const;
  Output checked(Output output) const;

  const CompileRequest& request_;
  const CompileCache& cache_;
  std::vector<std::string> flags_;
  CudaOptions options_;
  CudaSources sources_;
  std::unique_ptr<const hip::Hiprtc> hiprtc_;  // one of these two
  std::unique_ptr<const cuda::Nvrtc> nvrtc_;
};

}  // namespace isotach::user
