// What Kernel::launch takes, and what it refuses.

#include <vector>

#include <gmock/gmock.h>

#include <isotach/kernel.hpp>

#include "conformance/every_device.hpp"
#include "support/errors.hpp"

namespace isotach::test {
namespace {

using namespace lang;
using testing::Each;
using testing::ElementsAre;

void add_scaled(int threads, Out<f32x2> out, In<f32x2> a, In<f32x2> b, Val<f32> s) {
  group_size(threads);
  out[thread_x()] = a[thread_x()] + s * b[thread_x()];
}

Kernel adder(int threads = 1) { return {"add", {"out", "a", "b", "s"}, add_scaled, threads}; }

class LanguageLaunch : public DeviceTest {
 protected:
  Array<f32> ones(std::size_t count = 2) const {
    return device().upload<f32>(std::vector<f32>(count, 1));
  }

  template <class... Arguments>
  testing::AssertionResult refuses(std::string_view phrase, const Arguments&... arguments) const {
    return fails_with([&] { adder().launch(device(), {1}, arguments...); },
                      ErrorKind::invalid_argument, {"kernel add", phrase});
  }

  testing::AssertionResult is_beyond_device(const Kernel& kernel, Dim3 groups,
                                            std::string_view phrase) const {
    return fails_with([&] { kernel.launch(device(), groups, ones(), ones(), ones(), 1.0F); },
                      ErrorKind::unsupported, {phrase, device().info().id});
  }
};

RUN_ON_EVERY_GPU_API(LanguageLaunch);

TEST_P(LanguageLaunch, TakesAnAlignedSliceAndOneInputTwice) {
  const Array<f32> out = ones(128);
  const Array<f32> in = ones();
  adder().launch(device(), {1}, out.slice(64, 2), in, in, 2.0F);
  EXPECT_THAT(out.slice(63, 4).to_host(), ElementsAre(1, 3, 3, 1));
}

TEST_P(LanguageLaunch, NoGroupsDoNothing) {
  const Array<f32> out = ones();
  adder().launch(device(), {1, 0}, out, ones(), ones(0), 1.0F);
  EXPECT_THAT(out.to_host(), Each(1));
}

TEST_P(LanguageLaunch, RefusesTheWrongNumberOfArguments) {
  EXPECT_TRUE(refuses("has 4 parameters but is given 3", ones(), ones(), ones()));
}

TEST_P(LanguageLaunch, RefusesTheWrongType) {
  EXPECT_TRUE(refuses("s is a scalar f64", ones(), ones(), ones(), 1.0));
  EXPECT_TRUE(refuses("s is an array of f32", ones(), ones(), ones(), ones()));
  EXPECT_TRUE(refuses("b is a scalar f32", ones(), ones(), 1.0F, 1.0F));
  EXPECT_TRUE(refuses("a is an array of u32", ones(), device().zeros<u32>({2}), ones(), 1.0F));
}

TEST_P(LanguageLaunch, RefusesAnArrayOfAnotherDevice) {
  EXPECT_TRUE(refuses("a is on cpu", ones(), Device("cpu").zeros<f32>({2}), ones(), 1.0F));
}

TEST_P(LanguageLaunch, RefusesAnArrayThatCannotBeBound) {
  const Array<f32> matrix = device().zeros<f32>({4, 4});
  for (const Array<f32>& a : {matrix.transposed(), matrix.block(0, 0, 2, 2), matrix.slice(2, 2)}) {
    EXPECT_TRUE(refuses("a is transposed, has gaps, or does not start", ones(), a, ones(), 1.0F));
  }
}

TEST_P(LanguageLaunch, RefusesAnArrayThatIsNotWholeVectors) {
  EXPECT_TRUE(refuses("a has 3 elements", ones(), ones(3), ones(), 1.0F));
  EXPECT_TRUE(refuses("a has 0 elements", ones(), ones(0), ones(), 1.0F));
}

TEST_P(LanguageLaunch, RefusesAnOutputThatOverlapsAnInput) {
  const Array<f32> both = ones(128);
  EXPECT_TRUE(refuses("b shares elements with out", both, ones(), both.slice(64, 2), 1.0F));
}

TEST_P(LanguageLaunch, TakesDisjointSlicesOfOneArray) {
  const Array<f32> both = ones(128);
  adder().launch(device(), {1}, both.slice(0, 2), both.slice(64, 2), ones(), 4.0F);
  EXPECT_THAT(both.slice(0, 3).to_host(), ElementsAre(5, 5, 1));
}

TEST_P(LanguageLaunch, RefusesWhatIsBeyondTheDevice) {
  EXPECT_TRUE(is_beyond_device(adder(1 << 20), {1}, "1048576x1x1 threads"));
  EXPECT_TRUE(is_beyond_device(adder(), {1, 1, 0xFFFFFFFF}, "1x1x4294967295 groups"));
  const Kernel greedy("greedy", {"out", "a", "b", "s"}, [](Out<f32>, In<f32>, In<f32>, Val<f32> s) {
    group_size(1);
    const Shared<f32> huge("huge", {1024, 1024});
    huge(0, 0) = s;
  });
  EXPECT_TRUE(is_beyond_device(greedy, {1}, "4194304 bytes of shared memory"));
}

TEST(LanguageLaunchOnCpu, IsRefused) {
  const Device cpu("cpu");
  const Array<f32> array = cpu.zeros<f32>({2});
  EXPECT_TRUE(fails_with([&] { adder().launch(cpu, {1}, array, array, array, 1.0F); },
                         ErrorKind::unsupported, {"kernel add cannot run on cpu"}));
}

}  // namespace
}  // namespace isotach::test
