#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "backends/cuda/nvrtc.hpp"
#include "user/cuda_sources.hpp"
#include "user/cuda_toolkit.hpp"
#include "user/frontend.hpp"

namespace isotach::user {

/// Lets NVRTC find the user's headers and the toolkit's.
void add_includes(cuda::Unit& unit, const CudaSources& sources, const CudaOptions& options,
                  const CudaToolkit& toolkit);

/// Compiles one request's .cu file, with NVRTC or else with nvcc, or finds it compiled.
class CudaCompiler {
 public:
  CudaCompiler(const CompileRequest& request, const Target& target, const CompileCache& cache);

  const CudaSources& sources() const { return sources_; }

  /// With a probe for the function `probed`, unless that is empty. Throws if it does not compile.
  cuda::Compilation compile(std::string_view probed) const;

  /// The same, but nothing if the probe may be what does not compile.
  std::optional<cuda::Compilation> try_probe(std::string_view probed) const;

  /// What one compilation found out about these files, for those with other macros to start from.
  std::optional<std::string> recall(std::string_view question) const;
  void remember(std::string_view question, const std::string& answer) const;

 private:
  enum class Tool : std::uint8_t { nvrtc, nvcc };

  std::string unit(Tool tool, std::string_view probed) const;
  cuda::Compilation run_nvrtc(const std::string& text) const;
  cuda::Compilation run(Tool tool, std::string_view probed) const;
  cuda::Compilation run_either(std::string_view probed) const;
  cuda::Compilation checked(cuda::Compilation compilation) const;

  const CompileRequest& request_;
  const CompileCache& cache_;
  int architecture_;
  CudaOptions options_;
  CudaSources sources_;
  CudaToolkit toolkit_;
  cuda::Nvrtc nvrtc_;
  std::string identity_;  // all that decides the result, apart from the macros and the probe
};

}  // namespace isotach::user
