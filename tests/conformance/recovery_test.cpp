// A driver's failure becomes a named error, and costs only the call that met it.

#include <string>
#include <vector>

#include "conformance/every_device.hpp"
#include "conformance/gemm_case.hpp"
#include "conformance/rigged_driver.hpp"
#include "support/errors.hpp"

namespace isotach::test {
namespace {

using Recovery = DeviceTest;
RUN_ON_EVERY_BACKEND(Recovery);

TEST_P(Recovery, TheCallAfterADriversFailureWorks) {
  const RiggedDevice faulty = open_rigged(GetParam().backend);
  const Device own(faulty.context);
  const std::string id = own.info().id;

  if (target().dialect) {
    faulty.rig->spoils_kernels = true;
    EXPECT_TRUE(fails_with([&] { static_cast<void>(gives_p(own)); }, ErrorKind::compile,
                           {"does not compile"}));
    faulty.rig->spoils_kernels = false;
  }
  EXPECT_TRUE(gives_p(own));

  // First an array's memory, and then the scratch memory that a call needs for itself.
  const Array<f32> a = own.upload<f32>(std::vector<f32>(65'536, 1), {256, 256});
  const Array<f32> out = own.zeros<f32>({256, 256});
  const auto use_scratch = [&] { target().dialect ? dot(a, a, out.slice(0, 1)) : gemm(a, a, out); };
  faulty.rig->fails_allocations = true;
  EXPECT_TRUE(fails_with([&] { own.zeros<f32>({1024}); }, ErrorKind::out_of_memory, {"4 KiB", id}));
  EXPECT_TRUE(fails_with(use_scratch, ErrorKind::out_of_memory, {"cannot allocate", id}));
  faulty.rig->fails_allocations = false;
  EXPECT_TRUE(gives_p(own));
  use_scratch();
  EXPECT_EQ(out.to_host().front(), target().dialect ? 65'536 : 256);
}

}  // namespace
}  // namespace isotach::test
