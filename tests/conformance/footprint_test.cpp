// A program in its steady state takes no more memory.

#include <vector>

#include "conformance/elements.hpp"
#include "conformance/every_device.hpp"
#include "conformance/host_memory.hpp"
#include "conformance/rigged_driver.hpp"

namespace isotach::test {
namespace {

using Footprint = DeviceTest;
RUN_ON_EVERY_BACKEND(Footprint);

TEST_P(Footprint, ALoopOfCallsAllocatesNothing) {
  const RiggedDevice counted = open_rigged(GetParam().backend);
  const Device own(counted.context);
  const auto vector = [&](u64 size) { return own.zeros<f32>({size}); };
  const Array<f32> a = own.zeros<f32>({67, 67});
  const Array<f32> c = own.zeros<f32>({67, 67});
  const Array<f32> x = vector(40'000);  // long enough for dot to need scratch memory
  const Array<f32> y = vector(40'000);
  const Array<f32> sum = vector(1);
  const auto loop = [&](int rounds) {
    for (int round = 1; round <= rounds; ++round) {
      gemm(a, a, c, {.alpha = static_cast<double>(round)});
      copy(x, y);
      triad(x, static_cast<f32>(round), x, y);
      dot(x, y, sum);
    }
    own.wait();
  };

  const u64 on_host_when_cold = heap_allocations();
  loop(1);
  const u64 on_host = heap_allocations();
  const int on_device = counted.rig->allocations;
  ASSERT_GT(on_host, on_host_when_cold) << "allocations are not being counted";
  loop(300);
  EXPECT_EQ(heap_allocations(), on_host);
  EXPECT_EQ(counted.rig->allocations, on_device);
}

TEST_P(Footprint, StaysFlatOverTenThousandReads) {
  const std::vector<f32> values = small_integers<f32>(1024, 1);
  const Array<f32> array = device().upload<f32>(values);
  std::vector<f32> host(values.size());
  for (int read = 0; read < 100; ++read) array.read(host);

  const u64 before = held_bytes();
  ASSERT_GT(before, 0U);
  for (int read = 0; read < 10'000; ++read) array.read(host);
  EXPECT_LT(held_bytes(), before + 2 * mib);
  EXPECT_TRUE(same_elements(host, values));
}

}  // namespace
}  // namespace isotach::test
