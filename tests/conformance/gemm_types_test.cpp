// GEMM in 16-bit types and in the tf32 and split precisions.

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <vector>

#include "conformance/elements.hpp"
#include "conformance/every_device.hpp"
#include "conformance/gemm_case.hpp"
#include "conformance/random_cases.hpp"
#include "kernels/gemm/run.hpp"
#include "kernels/gemm/variants.hpp"
#include "support/errors.hpp"
#include "support/skips.hpp"

namespace isotach::test {
namespace {

class GemmTypes : public DeviceTest {
 protected:
  /// Software devices take a second over each new kernel, and so get only a few.
  bool takes_many_kernels() const {
    return is_hardware_gpu() || !target().dialect || is_long_run();
  }

  /// The names of the ordinary variants that can run a problem.
  std::vector<std::string> variants_for(const GemmProblem& problem) const {
    std::vector<std::string> names;
    for (const GemmVariant* variant : kernels::ordinary_variants(target(), problem)) {
      if (!variant->check(target(), problem, variant->default_config(target(), problem)))
        names.emplace_back(variant->name());
    }
    return names;
  }
};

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

/// From -1 to 1, with all of f32's bits.
f32 noise(Random& random) {
  return static_cast<f32>(static_cast<f64>(random.below(u64{1} << 40U)) * 0x1p-39 - 1);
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

/// Against f64. The CPU's exact product shows that the bounds are ones that f32 meets.
class SplitPrecision : public GemmTypes {
 protected:
  using Element = std::function<f32(u64 row, u64 column)>;

  /// Every variant must come within `most` roundings of f32 of each element's sum of |a||b|, and
  /// within a sixth of that on average.
  void check(const Element& a_element, const Element& b_element,
             const GemmShape& shape = {136, 264, 520}) {
    const std::vector<f32> a = matrix(shape.m, shape.k, a_element);
    const std::vector<f32> b = matrix(shape.k, shape.n, b_element);
    const TrueProduct truth = true_product(a, b, shape.k);
    for (const auto& [variant, c] : products(a, b, shape))
      EXPECT_TRUE(is_near(c, truth, static_cast<f64>(shape.k))) << "by " << variant;
  }

  std::map<std::string, std::vector<f32>> products(const std::vector<f32>& a,
                                                   const std::vector<f32>& b,
                                                   GemmShape shape) const {
    if (device().supports_gemm(DType::f32, Precision::split)) shape.precision = Precision::split;
    const Array<f32> a_array = device().upload<f32>(a, {shape.m, shape.k});
    const Array<f32> b_array = device().upload<f32>(b, {shape.k, shape.n});
    std::map<std::string, std::vector<f32>> found;
    for (const std::string& variant : variants_for(packed_problem(DType::f32, shape))) {
      const Array<f32> c = device().zeros<f32>({shape.m, shape.n});
      run_gemm(a_array.view(), b_array.view(), c.view(), {.precision = shape.precision}, {variant});
      found[variant] = c.to_host();
    }
    return found;
  }

  static std::vector<f32> matrix(u64 rows, u64 columns, const Element& element) {
    std::vector<f32> values(rows * columns);
    for (u64 i = 0; i < values.size(); ++i) values[i] = element(i / columns, i % columns);
    return values;
  }

  f32 scaled(int exponent) { return std::ldexp(noise(random_), exponent); }
  Element scaled_by(int exponent) {
    return [this, exponent](u64, u64) { return scaled(exponent); };
  }

  /// An exponent from -`most` to `most` that has no pattern.
  static int exponent_at(u64 index, int most) {
    return narrow<int>(mix(index) % narrow<u64>(2 * most + 1)) - most;
  }

 private:
  static testing::AssertionResult is_near(const std::vector<f32>& c, const TrueProduct& truth,
                                          f64 k) {
    const f64 most = 16 + 3 * std::sqrt(k);
    f64 squares = 0;
    for (std::size_t i = 0; i < c.size(); ++i) {
      const f64 is = c[i];
      const f64 wanted = truth.sums[i];
      if (is == wanted || (std::isnan(is) && std::isnan(wanted))) continue;
      // Below the normal numbers, a rounding is of a fixed size.
      const f64 roundings = std::abs(is - wanted) / (0x1p-24 * truth.magnitudes[i] + 0x1p-150);
      squares += roundings * roundings;
      if (roundings <= most) continue;
      return testing::AssertionFailure() << fmt::format(
                 "element {} is {}, not {}: {} roundings away", i, is, wanted, roundings);
    }
    const f64 mean = std::sqrt(squares / static_cast<f64>(c.size()));
    if (mean <= most / 6) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "elements are " << mean << " roundings away on average";
  }

  Random random_{1};
};

RUN_ON((std::vector<DeviceKind>{{"cuda"}, {"cpu"}}), SplitPrecision);

TEST_P(SplitPrecision, TakesRowsAndColumnsOfAnyScale) {
  check([&](u64 i, u64) { return scaled(exponent_at(i, 120)); }, scaled_by(0));
  check(scaled_by(0), [&](u64, u64 j) { return scaled(exponent_at(j, 120)); });
  check([&](u64 i, u64) { return scaled(110 + exponent_at(i, 10)); },
        [&](u64, u64 j) { return scaled(-110 + exponent_at(j, 10)); });
  check([&](u64 i, u64) { return scaled(exponent_at(i, 60)); },
        [&](u64, u64 j) { return scaled(exponent_at(j, 60)); });
}

TEST_P(SplitPrecision, TakesWideSpreadsWithinARow) {
  for (const int most : {6, 12, 30}) {
    check([&](u64, u64 p) { return scaled(exponent_at(p, most)); },
          [&](u64 p, u64) { return scaled(-exponent_at(p, most)); });
  }
  // [1, 1e-20] x [0; 1], among ordinary rows and columns, and then its transpose.
  const auto spread = [&](u64 line, u64 p) {
    if (line != 130) return scaled(0);
    return p == 300 ? 1.0F : p == 301 ? 1e-20F : 0.0F;
  };
  const auto picking = [&](u64 line, u64 p) {
    return line != 7 ? scaled(0) : p == 301 ? 1.0F : 0.0F;
  };
  check(spread, [&](u64 p, u64 j) { return picking(j, p); });
  check(picking, [&](u64 p, u64 j) { return spread(j, p); });
}

TEST_P(SplitPrecision, TakesSubnormals) {
  check(scaled_by(-135), scaled_by(100));
  check(scaled_by(100), scaled_by(-147));
  check(scaled_by(-70), scaled_by(-68));
}

TEST_P(SplitPrecision, PutsInfinitiesAndNansWhereExactDoes) {
  constexpr f32 infinity = std::numeric_limits<f32>::infinity();
  const auto with = [&](std::map<std::pair<u64, u64>, f32> odd) {
    return [this, odd = std::move(odd)](u64 i, u64 j) {
      const auto found = odd.find({i, j});
      return found != odd.end() ? found->second : scaled(0);
    };
  };
  check(with({{{3, 9}, infinity},
              {{70, 519}, std::nanf("")},
              {{131, 0}, infinity},
              {{131, 400}, -infinity}}),
        with({{{9, 5}, 0}, {{9, 6}, 1e-30F}, {{9, 7}, 1}, {{100, 263}, -infinity}}));
  check(scaled_by(0), with({{{17, 200}, std::nanf("")}}));
}

TEST_P(SplitPrecision, DoesNotDriftOverALongPositiveSum) {
  const auto positive = [&](u64, u64) { return std::abs(scaled(0)); };
  check(positive, positive, {72, 72, 16384});
}

TEST_P(SplitPrecision, KeepsWhatTf32Loses) {
  constexpr u64 order = 264;
  const auto diagonal = [](f32 value) {
    return matrix(order, order, [value](u64 i, u64 j) { return i == j ? value : 0; });
  };
  for (const auto& [variant, c] :
       products(diagonal(1 + 0x1p-12F), diagonal(1), {order, order, order}))
    EXPECT_TRUE(same_elements(c, diagonal(1 + 0x1p-12F))) << "by " << variant;
}

class VastOperands : public GemmTypes {
 protected:
  /// All is 0 but the far corners of the last matrices, which an index that wraps would miss.
  void check_far_corner(const GemmShape& shape) const {
    if (device().info().memory_bytes < 10 * gib) SKIP_FOR_WANT_OF_GPU("it takes 10 GiB");
    const GemmProblem problem = packed_problem(DType::bf16, shape);
    const auto zeros = [&](const Strided& layout) {
      const View view = allocated(context().shared_from_this(),
                                  {.type = DType::bf16, .rank = 3, .layout = layout});
      view.buffer->clear();
      return view;
    };
    const View a = zeros(problem.a);
    const View b = zeros(problem.b);
    const View c = zeros(problem.c);
    const std::vector<f32> a_values = small_integers<f32>(side * side, 1);
    const std::vector<f32> b_values = small_integers<f32>(side * side, 2);
    corner_of(a).write(small_integers<bf16>(side * side, 1));
    corner_of(b).write(small_integers<bf16>(side * side, 2));
    std::vector<bf16> wanted;
    const TrueProduct truth = true_product(a_values, b_values, side);
    for (const f64 sum : truth.sums) wanted.emplace_back(static_cast<f32>(sum));

    for (const std::string& variant : variants_for(problem)) {
      corner_of(c).write(std::vector(side * side, poison<bf16>));
      run_gemm(a, b, c, {}, {variant});
      EXPECT_TRUE(same_elements(corner_of(c).to_host(), wanted)) << fmt::format(
          "by {}, for {} of {}x{}x{}", variant, shape.batch, shape.m, shape.n, shape.k);
    }
  }

 private:
  static constexpr u64 side = 8;

  static Array<bf16> corner_of(View view) {
    view.layout = some_matrices(view.layout, view.layout.batch - 1, 1);
    return Array<bf16>(view).block(view.layout.rows - side, view.layout.columns - side, side, side);
  }
};

// The other APIs have no buffers so large.
RUN_ON((std::vector<DeviceKind>{{"cuda"}, {"hip"}}), VastOperands);

constexpr u64 many_lines = (u64{1} << 19U) + 40;

TEST_P(VastOperands, AMayHaveOverTwoToTheThirtyOneElements) {
  check_far_corner({.m = many_lines, .n = 24, .k = 4104});
}

TEST_P(VastOperands, SoMayB) { check_far_corner({.m = 8, .n = many_lines, .k = 4104}); }

TEST_P(VastOperands, SoMayOneThatIsNotAligned) {
  check_far_corner({.m = 24, .n = many_lines, .k = 4103, .transpose_b = true});
}

TEST_P(VastOperands, SoMayC) { check_far_corner({.m = 46400, .n = 46408, .k = 16}); }

TEST_P(VastOperands, SoMayABatch) {
  check_far_corner({.m = 128, .n = 8, .k = 256, .batch = 70'000});
}

}  // namespace
}  // namespace isotach::test
