// C = 2 A B' on the best device that is there.

#include <iostream>
#include <vector>

#include <isotach/isotach.hpp>

namespace iso = isotach;

int main() try {
  const std::vector<float> host_a{1, 2, 3, 4};
  const std::vector<float> host_b{5, 7, 6, 8};

  const auto gpu = iso::Device::best();  // or iso::Device("webgpu:0")
  const auto a = gpu.upload<float>(host_a, {2, 2});
  const auto b = gpu.upload<float>(host_b, {2, 2});
  const auto c = gpu.zeros<float>({2, 2});
  iso::gemm(a, b.transposed(), c, {.alpha = 2});  // returns at once

  const std::vector<float> result = c.to_host();
  std::cout << "on " << gpu.info().id << ":\n"
            << result[0] << ' ' << result[1] << '\n'
            << result[2] << ' ' << result[3] << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
