// One plan multiplies several bf16 inputs by the same weights, with f32 results.

#include <iostream>
#include <vector>

#include <isotach/isotach.hpp>

namespace iso = isotach;

int main() try {
  constexpr std::size_t m = 16;
  constexpr std::size_t n = 100;
  constexpr std::size_t k = 300;

  const auto gpu = iso::Device::best();
  const auto filled = [&](std::size_t rows, float value) {
    return gpu.upload<iso::bf16>(std::vector(rows * k, iso::bf16(value)), {rows, k});
  };
  const auto weights = filled(n, 1).transposed();
  const std::vector inputs{filled(m, 1), filled(m, 2), filled(m, 3)};
  const auto output = gpu.zeros<float>({m, n});

  // All compiling happens here. With no scratch array, the plan would allocate one.
  const auto scratch = gpu.zeros<float>({1U << 18U});
  const iso::GemmPlan plan(inputs[0], weights, output, {}, scratch);
  std::cout << "on " << gpu.info().id << ", " << plan.variant() << " with " << plan.scratch_bytes()
            << " bytes of scratch memory:\n";

  for (const auto& input : inputs) {
    plan.run(input, weights, output);
    std::cout << output.to_host().front() << ' ';
  }
  std::cout << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
