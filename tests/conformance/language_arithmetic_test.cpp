// Every operator and function, on the device and in C++.

#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include <isotach/lang/macros.hpp>

#include "conformance/every_device.hpp"
#include "conformance/language_host.hpp"
#include "conformance/language_kernels.hpp"
#include "support/skips.hpp"

namespace isotach::test {
namespace {

using namespace lang;
using namespace host;

constexpr int pair_count = 64;

/// Each of eight values with each of them. None is zero, and no sum or product overflows an i32.
template <Number T>
std::array<std::vector<T>, 2> operand_pairs() {
  std::array<T, 8> values{};
  if constexpr (Real<T>) {
    values = {-7.75, -2.5, -1, -0.125, 0.375, 1, 3, 9.5};
  } else if constexpr (std::same_as<T, i32>) {
    values = {-32767, -7, -2, -1, 1, 3, 31, 32000};
  } else {
    values = {1, 2, 7, 31, 65537, 0x7FFFFF80, 0x80000000, 0xFFFFFF00};
  }
  std::array<std::vector<T>, 2> pairs;
  for (const T a : values) {
    pairs[0].insert(pairs[0].end(), values.size(), a);
    pairs[1].insert(pairs[1].end(), values.begin(), values.end());
  }
  return pairs;
}

/// What vectors have as well as scalars.
template <Number T, class X>
std::vector<X> lane_formulas(const X& a, const X& b) {
  std::vector<X> results{a + b, a - b, a * b, a / b, min(a, b), max(a, b), 3 * a - (b - 2)};
  const auto add = [&](std::initializer_list<X> more) {
    for (const X& result : more) results.push_back(result);
  };
  if constexpr (!std::same_as<T, u32>) add({-a, abs(a), a - -b});
  if constexpr (Real<T>) add({floor(a), sqrt(abs(a)), fma(a, b, a)});
  if constexpr (std::same_as<T, f32>) add({exp(a), log(abs(b))});
  return results;
}

template <Number T, class X>
std::vector<X> scalar_formulas(const X& a, const X& b) {
  std::vector<X> results = lane_formulas<T>(a, b);
  const auto add = [&](std::initializer_list<X> more) {
    for (const X& result : more) results.push_back(result);
  };
  for (const auto& truth :
       {a<b, a <= b, a> b, a >= b, a == b, a != b, a < b && b > 2, a < b || b > 2, !(a < b)}) {
    add({cast<T>(truth)});
  }
  add({select(a < b, a + 1, b), select(a < b, T{5}, T{6}), cast<T>(cast<f32>(a)),
       cast<T>(cast<i32>(a))});
  if constexpr (Real<T>) add({cast<T>(cast<u32>(abs(a)))});
  if constexpr (Integer<T>) {
    const auto bits = cast<u32>(b) & 15U;
    add({a % b, a & b, a | b, a ^ b, ~a, a << bits, a >> bits, bitcast<T>(bitcast<u32>(a)),
         bitcast<T>(bitcast<i32>(a)), bitcast<T>(cast<f32>(a))});
  }
  if constexpr (std::same_as<T, f32>) {
    add({bitcast<T>(bitcast<u32>(a) ^ 0x80000000U), bitcast<T>(bitcast<i32>(a) + (1 << 23))});
  }
  return results;
}

template <Number T>
Kernel scalar_kernel() {
  return {"scalars", {"out", "a", "b"}, [](Out<T> out, In<T> a, In<T> b) {
            group_size(pair_count);
            LET(i) = thread_x();
            int row = 0;
            for (const Val<T>& result : scalar_formulas<T>(a[i], b[i])) {
              out[pair_count * row++ + i] = result;
            }
          }};
}

template <Number T>
void vector_formulas(int lanes, Out<Vec<T>> out, In<Vec<T>> a, In<Vec<T>> b) {
  const int threads = pair_count / lanes;
  group_size(threads);
  out.set_lanes(lanes);
  a.set_lanes(lanes);
  b.set_lanes(lanes);
  LET(i) = thread_x();
  int row = 0;
  for (const Val<Vec<T>>& result : lane_formulas<T>(a[i], b[i])) out[threads * row++ + i] = result;
}

template <Number T>
Kernel vector_kernel(int lanes) {
  return {"vectors", {"out", "a", "b"}, vector_formulas<T>, lanes};
}

Kernel rearranging_kernel() {
  return {"rearrange", {"out", "in", "s"}, [](Out<f32x4> out, In<f32x2> in, Val<f32> s) {
            group_size(1);
            LET(low) = in[0];
            LET(high) = in[1] * s;
            VAR(v) = pack(high[1], high[0], low[1], -1);
            out[0] = v;
            v += splat<4>(v[2]);
            out[1] = select(s > 0, v, s);
            out[2] = select(s < 0, v, s);
          }};
}

class LanguageArithmetic : public DeviceTest {
 protected:
  template <Number T>
  void expect_matches(const Kernel& kernel, std::vector<T> (*formulas)(const T&, const T&)) {
    const auto [a, b] = operand_pairs<T>();
    const Array<T> out = device().zeros<T>({formulas(1, 1).size(), pair_count});
    kernel.launch(device(), {1}, out, device().upload<T>(a), device().upload<T>(b));
    const std::vector<T> actual = out.to_host();
    for (std::size_t i = 0; i < a.size(); ++i) {
      const std::vector<T> expected = formulas(a[i], b[i]);
      for (std::size_t row = 0; row < expected.size(); ++row) {
        // Vulkan allows exp an error of 3 + 2|x| ulp, the most of these. For integers this is 0.
        const double tolerance = 32.0 * std::numeric_limits<T>::epsilon() *
                                 std::max<double>(1, std::fabs(expected[row]));
        ASSERT_NEAR(actual[row * a.size() + i], expected[row], tolerance)
            << "formula " << row << " of " << a[i] << " and " << b[i];
      }
    }
  }

  template <Number T>
  void expect_all_match(int lanes) {
    expect_matches<T>(scalar_kernel<T>(), scalar_formulas<T, T>);
    expect_matches<T>(vector_kernel<T>(lanes), lane_formulas<T, T>);
  }
};

RUN_ON_EVERY_GPU_API(LanguageArithmetic);

TEST_P(LanguageArithmetic, U32) { expect_all_match<u32>(4); }
TEST_P(LanguageArithmetic, I32) { expect_all_match<i32>(2); }
TEST_P(LanguageArithmetic, F32) { expect_all_match<f32>(4); }

TEST_P(LanguageArithmetic, F64) {
  if (!target().features.f64) SKIP_FOR_WANT_OF_GPU("this device has no f64");
  expect_all_match<f64>(2);
  expect_matches<f64>(vector_kernel<f64>(4), lane_formulas<f64, f64>);
}

TEST_P(LanguageArithmetic, AVectorOfOneLaneIsAScalar) {
  expect_matches<f32>(vector_kernel<f32>(1), lane_formulas<f32, f32>);
}

TEST_P(LanguageArithmetic, RearrangesLanes) {
  const Array<f32> out = device().zeros<f32>({12});
  rearranging_kernel().launch(device(), {1}, out,
                              device().upload<f32>(std::vector<f32>{1, 2, 3, 4}), 10.0F);
  EXPECT_EQ(out.to_host(), (std::vector<f32>{40, 30, 2, -1, 42, 32, 4, 1, 10, 10, 10, 10}));
}

}  // namespace

std::vector<Kernel> arithmetic_kernels() {
  return {scalar_kernel<u32>(),  scalar_kernel<i32>(),  scalar_kernel<f32>(),
          scalar_kernel<f64>(),  vector_kernel<u32>(4), vector_kernel<i32>(2),
          vector_kernel<f32>(4), vector_kernel<f32>(1), vector_kernel<f64>(2),
          vector_kernel<f64>(4), rearranging_kernel()};
}

}  // namespace isotach::test
