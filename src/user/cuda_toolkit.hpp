#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "backends/cuda/nvrtc.hpp"
#include "user/cuda_options.hpp"

namespace isotach::user {

/// What there is of a CUDA toolkit on this machine, which may be nothing.
struct CudaToolkit {
  /// Looks in $PATH, $CUDA_HOME/bin, $CUDA_PATH/bin and /usr/local/cuda/bin, unless $ISOTACH_NVCC
  /// names the program.
  CudaToolkit();

  /// Changes when the toolkit does.
  std::string identity() const;

  /// Compiles the device code of `text` to a cubin. There must be an nvcc.
  cuda::Compilation compile(const std::string& text, const CudaOptions& options,
                            int architecture) const;

  std::optional<std::filesystem::path> nvcc;
  std::vector<std::filesystem::path> header_folders;
};

}  // namespace isotach::user
