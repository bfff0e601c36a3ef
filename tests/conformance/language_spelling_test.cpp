// Literals and names that each dialect's compiler must take as they were meant.

#include <array>
#include <cmath>
#include <limits>
#include <string_view>
#include <vector>

#include <isotach/lang/macros.hpp>

#include "base/text.hpp"
#include "conformance/every_device.hpp"
#include "conformance/language_kernels.hpp"
#include "emit/names.hpp"
#include "support/skips.hpp"

namespace isotach::test {
namespace {

using namespace lang;

// No subnormals: Vulkan and WebGPU may flush them to zero.
template <Number T>
std::vector<T> extreme_values() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values{0, 1, Limits::lowest(), Limits::min(), Limits::max()};
  if constexpr (Real<T>) {
    values.insert(values.end(), {-T{0}, T{1} / 3, 1 + Limits::epsilon(), 7.038531e-26F, 1e16F,
                                 Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN()});
  }
  return values;
}

template <Number T>
Kernel literals_kernel() {
  return {"literals", {"out"}, [](Out<T> out) {
            group_size(1);
            int i = 0;
            for (const T value : extreme_values<T>()) out[i++] = value;
          }};
}

/// Every dialect's reserved words, and names that only look harmless.
std::vector<std::string_view> awkward_names() {
  std::vector<std::string_view> names;
  for (const std::string_view words :
       {emit::cuda_reserved_words, emit::glsl_reserved_words, emit::wgsl_reserved_words,
        emit::opencl_reserved_words,
        std::string_view("gl gl gl_Position GL_ES __x x__y x_ x t0 t1 M_PI CUDA_VERSION sampler2D "
                         "image2D texture2D size_t defined group binding compute bits "
                         "cudaStreamDefault")}) {
    for (const std::string_view word : split(words, ' ')) names.push_back(word);
  }
  return names;
}

// The parameters are global in GLSL and WGSL, where these names are those of built-in functions.
Kernel awkward_kernel() {
  return {"main",
          {"dot", "length", "step", "args"},
          [](InOut<u32> total, In<u32> one, Val<u32> first, Val<u32> last) {
            group_size(1);
            const Shared<u32> staged("mix", {1});
            staged(0) = first;
            VAR(sum) = staged(0);
            for (const std::string_view name : awkward_names()) sum += let(name, one[0]);
            barrier();
            atomic_add(total[thread_x()], select(sum > 0, max(sum, 1), 0) + last);
          }};
}

class LanguageSpelling : public DeviceTest {
 protected:
  template <Number T>
  void expect_literals_survive() {
    const std::vector<T> expected = extreme_values<T>();
    const Array<T> out = device().zeros<T>({expected.size()});
    literals_kernel<T>().launch(device(), {1}, out);
    const std::vector<T> actual = out.to_host();
    for (std::size_t i = 0; i < expected.size(); ++i) {
      if (std::isnan(expected[i])) {
        EXPECT_TRUE(std::isnan(actual[i]));
      } else {
        EXPECT_EQ(Scalar::of(actual[i]).bits, Scalar::of(expected[i]).bits) << expected[i];
      }
    }
  }
};

RUN_ON_EVERY_GPU_API(LanguageSpelling);

TEST_P(LanguageSpelling, LiteralsKeepTheirBits) {
  expect_literals_survive<u32>();
  expect_literals_survive<i32>();
  expect_literals_survive<f32>();
}

TEST_P(LanguageSpelling, F64LiteralsKeepTheirBits) {
  if (!target().features.f64) SKIP_FOR_WANT_OF_GPU("this device has no f64");
  expect_literals_survive<f64>();
}

TEST_P(LanguageSpelling, AnyNameWillDo) {
  const Array<u32> total = device().zeros<u32>({1});
  awkward_kernel().launch(device(), {1}, total, device().upload<u32>(std::array{1U}), 1000U, 5000U);
  EXPECT_EQ(total.to_host().front(), 6000 + awkward_names().size());
}

}  // namespace

std::vector<Kernel> spelling_kernels() {
  return {literals_kernel<u32>(), literals_kernel<i32>(), literals_kernel<f32>(),
          literals_kernel<f64>(), awkward_kernel()};
}

}  // namespace isotach::test
