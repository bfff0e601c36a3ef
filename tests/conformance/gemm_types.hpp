#pragma once

#include <string>
#include <vector>

#include "conformance/every_device.hpp"
#include "conformance/random_cases.hpp"
#include "kernels/gemm/variants.hpp"

namespace isotach::test {

class GemmTypes : public DeviceTest {
 protected:
  /// Software devices take a second over each new kernel, and so get only a few.
  bool takes_many_kernels() const {
    return is_hardware_gpu() || !target().dialect || is_long_run();
  }

  /// The names of the ordinary variants that can run a problem.
  std::vector<std::string> variants_for(const GemmProblem& problem) const {
    std::vector<std::string> names;
    for (const GemmVariant* variant : kernels::ordinary_variants(target(), problem)) {
      if (!variant->check(target(), problem, variant->default_config(target(), problem)))
        names.emplace_back(variant->name());
    }
    return names;
  }
};

/// From -1 to 1, with all of f32's bits.
inline f32 noise(Random& random) {
  return static_cast<f32>(static_cast<f64>(random.below(u64{1} << 40U)) * 0x1p-39 - 1);
}

}  // namespace isotach::test
