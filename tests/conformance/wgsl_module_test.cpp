#include <array>
#include <future>
#include <memory>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "conformance/every_device.hpp"
#include "support/errors.hpp"
#include "user/wgsl_frontend.hpp"

// What the command line cannot show of users' modules on WebGPU, since it checks arguments first
// and launches one kernel.
namespace isotach::test {
namespace {

class WgslModule : public DeviceTest {
 protected:
  /// A kernel that adds `amount` to the last of four numbers, and is given `bytes` of them.
  std::shared_ptr<const Executable> load_adder(std::uint32_t amount, u64 bytes = 16) const {
    // The group differs, so that another kernel's bind groups would not do.
    const std::string text = R"(
        override amount: u32;
        @group({{group}}) @binding(0) var<storage, read_write> sums: array<u32, 4>;
        @compute @workgroup_size(1) fn main() { sums[3] += amount; })";
    const user::CompileRequest request{
        .file = "adder.wgsl",
        .defines = {{"amount", std::to_string(amount)}, {"group", std::to_string(amount % 3)}}};
    const auto module =
        std::make_shared<const Module>(user::compile_wgsl_text(text, request, target()).module);
    return context().load({.steps = {{.work = module, .buffers = {{.bytes = bytes}}}}});
  }

  std::unique_ptr<Buffer> zeros() const {
    auto sums = std::make_unique<Buffer>(context().shared_from_this(), 16);
    sums->clear();
    return sums;
  }

  void run(const Executable& adder, const Buffer& sums) const {
    context().run(adder, std::array{Operand{&sums}}, {});
  }

  static std::uint32_t last_of(const Buffer& sums) {
    std::array<std::uint32_t, 4> numbers{};
    sums.read(0, std::as_writable_bytes(std::span(numbers)));
    return numbers[3];
  }
};

RUN_ON((std::vector<DeviceKind>{{"webgpu"}, {"dawn"}}), WgslModule);

TEST_P(WgslModule, ABindingThatIsTooSmallSpoilsNoOtherWork) {
  const auto sums = zeros();
  const auto good = load_adder(5);
  const auto too_small = load_adder(1, 8);
  const auto empty = load_adder(1, 0);
  run(*good, *sums);
  EXPECT_TRUE(fails_with([&] { run(*too_small, *sums); }, ErrorKind::invalid_argument,
                         {"adder.wgsl", "16"}));
  EXPECT_TRUE(fails_with([&] { run(*empty, *sums); }, ErrorKind::invalid_argument, {"'sums'"}));
  run(*good, *sums);
  EXPECT_EQ(last_of(*sums), 10U);
}

TEST_P(WgslModule, ComesAndGoesOnManyThreadsWhileOthersLaunch) {
  const auto sums = zeros();
  const auto add_one_to_twelve = [&] {
    for (std::uint32_t amount = 1; amount <= 12; ++amount) run(*load_adder(amount), *sums);
  };
  std::array<std::future<void>, 4> threads;
  for (auto& thread : threads) thread = std::async(std::launch::async, add_one_to_twelve);
  for (auto& thread : threads) thread.get();
  EXPECT_EQ(last_of(*sums), 4U * 78);
}

}  // namespace
}  // namespace isotach::test
