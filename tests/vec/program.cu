// Evaluates every formula on the host and on a device, and compares them. nvcc builds it, and so
// does a SYCL compiler.

#ifndef __CUDACC__
#include <sycl/sycl.hpp>
#endif

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

#include "kernels.cu"

namespace {

constexpr int no_device = 77;

#ifdef __CUDACC__

bool evaluate_on_the_device(std::vector<dvec4>& results) {
  const std::size_t bytes = results.size() * sizeof(dvec4);
  dvec4* memory = nullptr;
  if (cudaMalloc(&memory, bytes) != cudaSuccess) return false;
  cudaMemset(memory, 0, bytes);
  formulas<<<1, sample_count>>>(memory, 0);
  cudaMemcpy(results.data(), memory, bytes, cudaMemcpyDeviceToHost);
  cudaFree(memory);
  return true;
}

#else

bool evaluate_on_the_device(std::vector<dvec4>& results) {
  if (sycl::device::get_devices(sycl::info::device_type::cpu).empty()) return false;
  sycl::queue queue(sycl::cpu_selector_v);
  sycl::buffer<dvec4> buffer(results.data(), results.size());
  queue.submit([&](sycl::handler& handler) {
    sycl::accessor out(buffer, handler);
    handler.parallel_for(sycl::range<1>(sample_count), [=](sycl::id<1> i) {
      evaluate<sycl::float3, sycl::float4>(static_cast<unsigned>(i), &out[0]);
    });
  });
  return true;
}

#endif

}  // namespace

// Neither library's overloads may make a call ambiguous.
using namespace std;

int main() {
  vector<dvec4> expected(sample_count * most_results, dvec4(0));
  vector<dvec4> actual = expected;
  for (unsigned i = 0; i < sample_count; ++i) evaluate<vec3, vec4>(i, expected.data());
  if (expected[0] == expected[most_results]) return 1;
  if (!evaluate_on_the_device(actual)) return no_device;
  for (size_t i = 0; i < expected.size(); ++i) {
    if (all(lessThanEqual(abs(actual[i] - expected[i]), 1e-4 * (1 + abs(expected[i]))))) continue;
    printf("result %zu of sample %zu differs\n", i % most_results, i / most_results);
    return 1;
  }
  return max(sqrt(4.0F), abs(-1.0F)) == clamp(floor(2.5F), 0.0F, 3.0F) ? 0 : 1;
}
