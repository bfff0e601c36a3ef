#pragma once

#include <optional>
#include <vector>

#include "measure/bench.hpp"

namespace isotach {

/// Times isotach/vec.hpp and GLM against float4, in f32, on each of the hardware's devices that
/// runs C++: cuda and cpu. Any other has one skipped row, or is an error if it was named.
std::vector<Result> bench_vec(const Hardware& hardware, const BenchSettings& settings,
                              std::optional<u64> size);

}  // namespace isotach
