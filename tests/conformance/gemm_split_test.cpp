// The split precision over f32's whole range.

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <vector>

#include "conformance/elements.hpp"
#include "conformance/gemm_case.hpp"
#include "conformance/gemm_types.hpp"
#include "kernels/gemm/run.hpp"

namespace isotach::test {
namespace {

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

}  // namespace
}  // namespace isotach::test
