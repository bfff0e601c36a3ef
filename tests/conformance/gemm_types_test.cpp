// GEMM in 16-bit types and in the tf32 and split precisions.

#include <algorithm>
#include <vector>

#include "conformance/elements.hpp"
#include "conformance/gemm_case.hpp"
#include "conformance/gemm_types.hpp"
#include "kernels/gemm/run.hpp"
#include "support/errors.hpp"
#include "support/skips.hpp"

namespace isotach::test {
namespace {

std::vector<DeviceKind> devices() {
  if (is_long_run()) return every_device();
  std::vector<DeviceKind> kinds = every_backend();
  kinds.push_back({"vulkan", ForcedLimits::cramped});
  return kinds;
}

RUN_ON(devices(), GemmTypes);

/// The faults of gemm_test.cpp. All are ragged, so that they share a few kernels.
std::vector<GemmCase> faults() {
  return {{.m = 133, .n = 141, .k = 37},
          {.m = 133, .n = 141, .k = 237, .alpha = -0.5, .beta = 3},
          {.m = 133, .n = 141, .k = 0, .beta = 2},
          {.m = 133, .n = 141, .k = 37, .alpha = 0, .beta = 2},
          {.m = 133,
           .n = 141,
           .k = 37,
           .a = {.offset = 1, .line_gap = 1},
           .b = {.offset = 3, .line_gap = 3},
           .c = {.offset = 5, .line_gap = 5}},
          {.m = 133, .n = 141, .k = 37, .batch = 2, .b = {.repeated = true}, .c = {.batch_gap = 1}},
          {.m = 133, .n = 141, .k = 37, .batch = 3, .a = {.repeated = true}},
          {.m = 0, .n = 141, .k = 37}};
}

/// More of them, which need kernels of their own.
std::vector<GemmCase> rarer_faults() {
  std::vector<GemmCase> cases{{},
                              {.a = {.offset = 1, .line_gap = 1},
                               .b = {.offset = 3, .line_gap = 3},
                               .c = {.offset = 5, .line_gap = 5}},
                              {.m = 1, .n = 3, .k = 1, .c = {.offset = 1}},
                              {.m = 133, .n = 141, .k = 37, .alpha = 0},
                              {.m = 130, .n = 293, .k = 237},
                              {.m = 2, .n = 3, .k = 500'000},
                              {.batch = 70'000}};
  for (const u64 extent : {1U, 7U, 127U, 129U, 257U}) {
    cases.insert(cases.end(), {{.m = extent, .n = 37, .k = 19},
                               {.m = 37, .n = extent, .k = 19},
                               {.m = 19, .n = 37, .k = extent}});
  }
  for (u64 i = 0; i < 8; ++i) {
    cases.push_back({.m = 256,
                     .n = 384,
                     .k = 192,
                     .a = {.transposed = (i & 1U) != 0},
                     .b = {.transposed = (i & 2U) != 0},
                     .c = {.transposed = (i & 4U) != 0}});
  }
  return cases;
}

TEST_P(GemmTypes, HaveNoneOfTheFaultsOfOtherLibraries) {
  std::vector<GemmCase> cases;
  if (takes_many_kernels()) {
    for (const std::vector<GemmCase>& some : {faults(), rarer_faults()}) {
      for (const GemmCase& gemm : some) {
        if (gemm.batch > 1000U && GetParam().limits == ForcedLimits::cramped) continue;
        for (const Arithmetic& arithmetic : arithmetics_of(device())) {
          if (is_half(arithmetic.type) || arithmetic.precision != Precision::exact)
            cases.push_back(arithmetic.applied_to(gemm));
        }
      }
    }
  } else {
    for (const GemmCase& gemm : faults())
      cases.push_back(Arithmetic{gemm.beta == 0 ? DType::f16 : DType::bf16}.applied_to(gemm));
    cases.push_back(Arithmetic{DType::bf16, true}.applied_to(faults().front()));
  }
  EXPECT_TRUE(are_exact(device(), cases));
}

TEST_P(GemmTypes, KeepSumsOfF16InF32) {
  // Each product overflows f16, and the sum reaches 2^27 before it comes back to 0.
  const bool is_cramped = GetParam().limits == ForcedLimits::cramped;  // it must cut k
  const u64 m = is_cramped ? 1 : 133;
  const u64 n = is_cramped ? 5 : 141;
  constexpr u64 k = 4096;
  std::vector<f16> b(k * n, f16(256));
  std::fill(b.begin() + std::ssize(b) / 2, b.end(), f16(-256));
  const Array<f16> a = device().upload<f16>(std::vector(m * k + 1, f16(256)));
  const Array<f16> c = device().upload<f16>(std::vector(m * n, poison<f16>), {m, n});
  gemm(a.matrix({.rows = m, .columns = k, .offset = 1}), device().upload<f16>(b, {k, n}), c);
  EXPECT_TRUE(same_elements(c.to_host(), std::vector(m * n, f16(0))));
}

TEST_P(GemmTypes, UpdateOneBlockOfAMatrixFromTwoOthers) {
  // With odd extents, a block of C shares words with one of A.
  constexpr u64 order = 171;
  constexpr u64 panel = 37;
  constexpr u64 rest = order - panel;
  const std::vector<bf16> before = small_integers<bf16>(order * order, 1);
  const Array<bf16> matrix = device().upload<bf16>(before, {order, order});
  gemm(matrix.block(panel, 0, rest, panel), matrix.block(0, panel, panel, rest),
       matrix.block(panel, panel, rest, rest), {.alpha = -1, .beta = 1});

  const std::vector<f32> values = small_integers<f32>(order * order, 1);
  std::vector<bf16> wanted = before;
  for (u64 i = panel; i < order; ++i) {
    for (u64 j = panel; j < order; ++j) {
      f32 sum = values[i * order + j];
      for (u64 p = 0; p < panel; ++p) sum -= values[i * order + p] * values[p * order + j];
      wanted[i * order + j] = bf16(sum);
    }
  }
  EXPECT_TRUE(same_elements(matrix.to_host(), wanted));
}

TEST_P(GemmTypes, TakeInputsThatOverlapEachOther) {
  if (!takes_many_kernels()) SKIP_FOR_WANT_OF_GPU("it compiles every variant");
  // A's matrices are windows that slide along one array, by less than a line.
  constexpr u64 side = 136;
  constexpr u64 batch = 3;
  constexpr u64 slide = 8;
  const std::vector<f32> a = small_integers<f32>(side * side + batch * slide, 1);
  const std::vector<f32> b = small_integers<f32>(side * side, 2);
  std::vector<f32> wanted(batch * side * side);
  for (u64 i = 0; i < wanted.size(); ++i) {
    const u64 row = i / (side * side) * slide + i / side % side * side;
    for (u64 p = 0; p < side; ++p) wanted[i] += a[row + p] * b[p * side + i % side];
  }
  const auto check = [&]<class T>(T) {
    const Array<T> windows =
        device()
            .upload<T>(small_integers<T>(a.size(), 1))
            .matrix({.rows = side, .columns = side, .batch = batch, .batch_stride = slide});
    const Array<T> weights = device().upload<T>(small_integers<T>(b.size(), 2), {side, side});
    for (const std::string& variant :
         variants_for(packed_problem(dtype_of<T>, {side, side, side}))) {
      const Array<f32> c = device().zeros<f32>({batch, side, side});
      run_gemm(windows.view(), weights.view(), c.view(), {}, {variant});
      EXPECT_TRUE(same_elements(c.to_host(), wanted)) << "by " << variant;
    }
  };
  check(bf16{});
  check(f32{});
}

TEST_P(GemmTypes, RefuseAPrecisionByName) {
  const Array<f32> x = device().zeros<f32>({2, 2});
  const Array<bf16> half = device().zeros<bf16>({2, 2});
  for (const Precision precision : {Precision::tf32, Precision::split}) {
    EXPECT_TRUE(fails_with([&] { gemm(half, half, x, {.precision = precision}); },
                           ErrorKind::unsupported, {name_of(precision), "bf16"}));
    if (device().supports_gemm(DType::f32, precision)) continue;
    EXPECT_TRUE(
        fails_with([&] { gemm(x, x, device().zeros<f32>({2, 2}), {.precision = precision}); },
                   ErrorKind::unsupported, {name_of(precision), device().info().id}));
  }
}

template <Float T>
Array<T> upload_noise(const Device& device, u64 rows, u64 columns) {
  Random random(rows);
  std::vector<T> values(rows * columns);
  for (T& value : values) value = static_cast<T>(noise(random));
  return device.upload<T>(values, {rows, columns});
}

TEST_P(GemmTypes, GiveTheSameBitsOnEveryRun) {
  // Deep and narrow, so that k is cut into slices.
  const GemmShape shape{133, 141, is_hardware_gpu() ? 8191U : 237U};
  const auto check = [&]<class T>(T, Precision precision) {
    const Array<T> a = upload_noise<T>(device(), shape.m, shape.k);
    const Array<T> b = upload_noise<T>(device(), shape.k, shape.n);
    const auto product = [&] {
      const Array<f32> c = device().zeros<f32>({shape.m, shape.n});
      gemm(a, b, c, {.precision = precision});
      return c.to_host();
    };
    const std::vector<f32> first = product();
    for (int run = 0; run < 4; ++run) EXPECT_TRUE(same_elements(product(), first));
  };
  check(bf16{}, Precision::exact);
  for (const Precision precision : {Precision::exact, Precision::tf32, Precision::split}) {
    if (takes_many_kernels() && device().supports_gemm(DType::f32, precision))
      check(f32{}, precision);
  }
}

}  // namespace
}  // namespace isotach::test
