// Finding and naming devices.

#include <algorithm>
#include <string>
#include <vector>

#include "conformance/every_device.hpp"
#include "conformance/gemm_case.hpp"
#include "support/errors.hpp"

namespace isotach::test {
namespace {

TEST(DeviceNames, AMalformedOneIsRefused) {
  for (const std::string id : {"metal", "", "cuda:", "vulkan:x", "vulkan:-1", "cpu:0:0"}) {
    EXPECT_TRUE(fails_with([&] { return Device(id); }, ErrorKind::invalid_argument,
                           {"'" + id + "'", "isotach devices"}));
  }
}

TEST(DeviceNames, EachBackEndHasADeviceOrSaysWhyNot) {
  const DeviceList list = Device::list();
  for (const DeviceKind& kind : every_backend()) {
    const bool is_listed = std::ranges::any_of(
        list.devices, [&](const DeviceInfo& info) { return info.id.starts_with(kind.backend); });
    const auto reasons =
        std::ranges::count(list.unavailable, kind.backend, &UnavailableBackend::backend);
    EXPECT_EQ(reasons, is_listed ? 0 : 1) << kind;
  }
  for (const UnavailableBackend& missing : list.unavailable) {
    EXPECT_NE(missing.reason, "");
    EXPECT_TRUE(fails_with([&] { return Device(missing.backend); }, ErrorKind::device,
                           {missing.backend + " is unavailable"}));
  }
}

using Devices = DeviceTest;
RUN_ON_EVERY_BACKEND(Devices);

TEST_P(Devices, WithOneIdAreOneDevice) {
  const Array<f32> x = Device(GetParam().backend).upload<f32>(std::vector<f32>{1, 2, 3});
  const Array<f32> y = Device(device().info().id).upload<f32>(std::vector<f32>{4, 5, 6});
  EXPECT_EQ(dot(x, y), 32);
}

TEST_P(Devices, NoOtherStandsInForAMissingOne) {
  const std::string missing = GetParam().backend + ":99";
  EXPECT_TRUE(fails_with([&] { return Device(missing); }, ErrorKind::device,
                         {missing, device().info().id}));
  EXPECT_TRUE(gives_p(device()));
}

}  // namespace
}  // namespace isotach::test
