// Each refusal names the values and a remedy, and leaves the device in working order.

#include <string>
#include <vector>

#include "conformance/every_device.hpp"
#include "conformance/gemm_case.hpp"
#include "kernels/gemm/run.hpp"
#include "support/errors.hpp"

namespace isotach::test {
namespace {

class BadInput : public DeviceTest {
 protected:
  Array<f32> zeros(const Shape& shape) const { return device().zeros<f32>(shape); }

  template <class Action>
  testing::AssertionResult is_refused(const Action& action,
                                      std::initializer_list<std::string_view> phrases,
                                      ErrorKind kind = ErrorKind::invalid_argument) const {
    const testing::AssertionResult verdict = fails_with(action, kind, phrases);
    return verdict ? gives_p(device()) : verdict;
  }
};

RUN_ON_EVERY_BACKEND(BadInput);

TEST_P(BadInput, MismatchedShapes) {
  EXPECT_TRUE(is_refused([&] { gemm(zeros({2, 3}), zeros({4, 5}), zeros({2, 5})); },
                         {"A is 2x3", "B is 4x5", "3 columns", "4 rows"}));
  EXPECT_TRUE(
      is_refused([&] { gemm(zeros({2, 3}), zeros({3, 5}), zeros({5, 2})); }, {"C is 5x2", "2x5"}));
  EXPECT_TRUE(is_refused([&] { gemm(zeros({3, 2, 2}), zeros({2, 2}), zeros({4, 2, 2})); },
                         {"A is 3x2x2", "C is 4x2x2", "batches"}));
  EXPECT_TRUE(is_refused([&] { gemm(zeros({7}), zeros({7, 1}), zeros({1, 1})); }, {"A is 7,"}));

  EXPECT_TRUE(is_refused([&] { add(zeros({3}), zeros({4}), zeros({3})); }, {"x is 3", "y is 4"}));
  EXPECT_TRUE(is_refused([&] { copy(zeros({3}), zeros({4})); }, {"out is 4", "x is 3"}));
  EXPECT_TRUE(is_refused([&] { dot(zeros({3}), zeros({3}), zeros({2})); }, {"out is 2", "size 1"}));
  EXPECT_TRUE(is_refused([&] { copy(zeros({2, 3}).transposed(), zeros({6})); },
                         {"x is 3x2", "transposed"}));

  std::vector<f32> five(5);
  EXPECT_TRUE(is_refused([&] { device().upload<f32>(five, {2, 3}); }, {"2x3", "5 elements"}));
  EXPECT_TRUE(is_refused([&] { zeros({2, 3}).read(five); }, {"2x3", "5 elements"}));
  EXPECT_TRUE(is_refused([&] { zeros({4}).write(five); }, {"is 4", "5 elements"}));
}

TEST_P(BadInput, ViewsThatDoNotFit) {
  const Array<f32> array = zeros({4, 6});
  MatrixLayout layout{.rows = 3, .columns = 5, .leading_dimension = 4};
  EXPECT_TRUE(is_refused([&] { array.matrix(layout); }, {"leading dimension is 4", "at least 5"}));
  layout = {.rows = 5, .columns = 3, .layout = Layout::column_major, .leading_dimension = 4};
  EXPECT_TRUE(is_refused([&] { array.matrix(layout); }, {"column of a 5x3", "at least 5"}));
  layout = {.rows = 4, .columns = 6, .offset = 1};
  EXPECT_TRUE(is_refused([&] { array.matrix(layout); }, {"offset 1", "needs 25 elements"}));

  EXPECT_TRUE(is_refused([&] { array.block(3, 0, 2, 6); }, {"4x6", "2x6 at row 3"}));
  EXPECT_TRUE(is_refused([&] { array.slice(20, 5); }, {"4x6", "5 elements from 20"}));
  EXPECT_TRUE(is_refused([&] { array.block(0, 0, 2, 2).slice(0, 1); }, {"2x2", "gaps"}));
  EXPECT_TRUE(is_refused([&] { zeros({9}).transposed(); }, {"9", "vector"}));
}

TEST_P(BadInput, SizesThatOverflow) {
  constexpr u64 vast = u64{1} << 32U;
  const Array<f32> array = zeros({4, 6});
  EXPECT_TRUE(is_refused([&] { zeros({vast, vast}); }, {"4294967296x4294967296", "overflows"}));
  EXPECT_TRUE(is_refused([&] { zeros({u64{1} << 62U}); }, {"4611686018427387904", "overflows"}));
  EXPECT_TRUE(is_refused([&] { zeros({2, -3}); }, {"-3"}));

  // Each of these wraps round to something that would fit.
  const MatrixLayout wrapping{.rows = 3, .columns = 2, .leading_dimension = u64{1} << 63U};
  EXPECT_TRUE(is_refused([&] { array.matrix(wrapping); }, {"9223372036854775808", "overflows"}));
  EXPECT_TRUE(is_refused([&] { array.slice(overflowed, 2); }, {"18446744073709551615"}));
  EXPECT_TRUE(is_refused([&] { array.block(2, 0, overflowed, 1); }, {"18446744073709551615"}));
}

TEST_P(BadInput, ResultsThatOverlap) {
  for (const u64 order : {2U, 130U}) {
    const Array<f32> a = zeros({order, order});
    const Array<f32> pair = zeros({2, order, order});
    const MatrixLayout repeated{.rows = order, .columns = order, .batch = 2, .batch_stride = 0};
    EXPECT_TRUE(is_refused([&] { gemm(a, a, pair.matrix(repeated)); }, {"0 elements apart"}));
    EXPECT_TRUE(is_refused([&] { gemm(a, zeros({order, order}), a); }, {"shares elements with A"}));

    // The last element of one is the first of the other.
    const Array<f32> first = pair.matrix({.rows = order, .columns = order});
    const Array<f32> second =
        pair.matrix({.rows = order, .columns = order, .offset = a.size() - 1});
    EXPECT_TRUE(is_refused([&] { gemm(a, first, second); }, {"shares elements with B"}));
    EXPECT_TRUE(is_refused([&] { copy(first, second); }, {"copy", "shares elements"}));
  }
}

TEST_P(BadInput, OneArrayAsBothInputAndResult) {
  const Array<f32> x = zeros({1});
  EXPECT_TRUE(is_refused([&] { mul(2, x, x); }, {"mul", "shares elements"}));
  EXPECT_TRUE(is_refused([&] { add(zeros({1}), x, x); }, {"add", "shares elements"}));
  EXPECT_TRUE(is_refused([&] { dot(x, x, x); }, {"dot", "shares elements"}));
}

TEST_P(BadInput, MoreMemoryThanTheDeviceHas) {
  EXPECT_TRUE(is_refused([&] { zeros({u64{1} << 48U}); }, {"1 PiB", device().info().id},
                         ErrorKind::unsupported));
}

TEST_P(BadInput, AnUnknownVariantOrConfiguration) {
  const auto gemm_with = [&](const Preference& preference) {
    run_gemm(zeros({2, 2}).view(), zeros({2, 2}).view(), zeros({2, 2}).view(), {}, preference);
  };
  EXPECT_TRUE(is_refused([&] { gemm_with({.variant = "magic"}); }, {"'magic'", device().info().id},
                         ErrorKind::unsupported));
  EXPECT_TRUE(is_refused([&] { gemm_with({.config = {{"colour", 1}}}); }, {"'colour'"}));
  EXPECT_TRUE(
      is_refused([&] { gemm_with({.config = {{"block_m", 7}}}); }, {"block_m cannot be 7"}));
}

using BadInputOnGpu = BadInput;
RUN_ON_EVERY_GPU_API(BadInputOnGpu);

TEST_P(BadInputOnGpu, ArraysOnTwoDevices) {
  const Array<f32> on_cpu = Device("cpu").zeros<f32>({2, 2});
  const std::string id = device().info().id;
  EXPECT_TRUE(is_refused([&] { gemm(zeros({2, 2}), on_cpu, zeros({2, 2})); }, {"cpu", id}));
  EXPECT_TRUE(is_refused([&] { copy(on_cpu, zeros({2, 2})); }, {"cpu", id}));
}

using Lacking = DeviceTest;
RUN_ON((std::vector<DeviceKind>{{"webgpu", ForcedLimits::minimum}}), Lacking);

TEST_P(Lacking, AType) {
  EXPECT_FALSE(device().supports(DType::f64));
  const Array<f64> a = device().zeros<f64>({2, 2});
  const Array<f64> c = device().zeros<f64>({2, 2});
  const std::string id = device().info().id;
  EXPECT_TRUE(fails_with([&] { gemm(a, a, c); }, ErrorKind::unsupported, {"f64", id, "f32 only"}));
  EXPECT_TRUE(fails_with([&] { copy(a, c); }, ErrorKind::unsupported, {"f64", id, "f32 only"}));
  EXPECT_TRUE(gives_p(device()));
}

TEST_P(Lacking, ALargeEnoughBuffer) {
  EXPECT_TRUE(fails_with([&] { device().zeros<f32>({128 * mib}); }, ErrorKind::unsupported,
                         {"512 MiB", "largest buffer is 256 MiB"}));
  EXPECT_TRUE(gives_p(device()));
}

}  // namespace
}  // namespace isotach::test
