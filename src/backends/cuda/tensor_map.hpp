#pragma once

#include "backends/cuda/api.hpp"
#include "runtime/cuda_arguments.hpp"

namespace isotach::cuda {

/// `map` for the matrices at `start`, a multiple of 16. It takes a fraction of a microsecond.
EncodedTensorMap encode(const TensorMap& map, Pointer start);

}  // namespace isotach::cuda
