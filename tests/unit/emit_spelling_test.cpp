// How literals and names are spelled.

#include <bit>
#include <cmath>
#include <limits>
#include <random>
#include <string>

#include <gmock/gmock.h>

#include "emit/names.hpp"
#include "unit/language_probe.hpp"

namespace isotach::test {
namespace {

using namespace lang;
using testing::ElementsAre;

template <class T>
std::string literal(T value, Dialect dialect) {
  const std::string line = lines_of([&](const Probe&) { const Var<T> x("x", value); }, dialect)[0];
  const std::size_t first = line.find("= ") + 2;
  return line.substr(first, line.size() - 1 - first);
}

template <class T>
std::vector<std::string> in_cuda_glsl_wgsl(T value) {
  return {literal(value, Dialect::cuda), literal(value, Dialect::glsl),
          literal(value, Dialect::wgsl)};
}

TEST(Literals, AreShortAndTyped) {
  EXPECT_THAT(in_cuda_glsl_wgsl(0.1F), ElementsAre("0.1f", "0.1", "0.1f"));
  EXPECT_THAT(in_cuda_glsl_wgsl(-0.0F), ElementsAre("-0.0f", "-0.0", "-0.0f"));
  EXPECT_THAT(in_cuda_glsl_wgsl(1e30F), ElementsAre("1e+30f", "1e+30", "1e+30f"));
  EXPECT_THAT(in_cuda_glsl_wgsl(7U), ElementsAre("7u", "7u", "7u"));
  EXPECT_THAT(in_cuda_glsl_wgsl(-7), ElementsAre("-7", "-7", "-7i"));
  EXPECT_EQ(literal(2.0, Dialect::cuda), "2.0");
  EXPECT_EQ(literal(2.0, Dialect::glsl), "2.0lf");
}

TEST(Literals, ThatNoDialectHasAreComputed) {
  EXPECT_THAT(in_cuda_glsl_wgsl(std::numeric_limits<i32>::min()),
              ElementsAre("-2147483647 - 1", "-2147483647 - 1", "-2147483647i - 1i"));
  EXPECT_THAT(in_cuda_glsl_wgsl(std::numeric_limits<f32>::infinity()),
              ElementsAre("__uint_as_float(0x7f800000u)", "uintBitsToFloat(0x7f800000u)",
                          "from_bits(0x7f800000u)"));
}

TEST(Literals, RoundTripWhetherOrNotTheCompilerReadsThemAsDoubles) {
  // The shortest digits of the first round to its neighbour by way of a double.
  std::vector<f32> values{7.038531e-26F, std::numeric_limits<f32>::max(),
                          std::numeric_limits<f32>::denorm_min()};
  std::mt19937 random(1);  // NOLINT(cert-msc32-c, cert-msc51-cpp, bugprone-random-generator-seed)
  while (values.size() < 200) {
    const auto value = std::bit_cast<f32>(static_cast<u32>(random()));
    if (std::isfinite(value)) values.push_back(value);
  }
  for (const f32 value : values) {
    const std::string text = literal(value, Dialect::glsl);
    EXPECT_EQ(std::strtof(text.c_str(), nullptr), value) << text;
    EXPECT_EQ(static_cast<f32>(std::stod(text)), value) << text;
    EXPECT_LE(std::abs(std::stod(text)), std::numeric_limits<f32>::max()) << text;
    EXPECT_EQ(std::stod(literal(value / 3.0, Dialect::glsl)), value / 3.0);
  }
}

std::vector<std::string> claimed(std::string_view reserved, std::string_view wanted) {
  emit::Names names(reserved);
  std::vector<std::string> given;
  for (const std::string_view name : split(wanted, ' ')) given.push_back(names.claim(name));
  return given;
}

TEST(Names, ChangeOnlyInTheDialectThatReservesThem) {
  constexpr std::string_view wanted = "row as half threadIdx";
  EXPECT_THAT(claimed(emit::cuda_reserved_words, wanted),
              ElementsAre("row", "as", "half", "threadIdx_"));
  EXPECT_THAT(claimed(emit::glsl_reserved_words, wanted),
              ElementsAre("row", "as", "half_", "threadIdx"));
  EXPECT_THAT(claimed(emit::wgsl_reserved_words, wanted),
              ElementsAre("row", "as_", "half", "threadIdx"));
}

TEST(Names, NeverClash) {
  EXPECT_THAT(claimed("as", "x x_2 x _x as as_"),
              ElementsAre("x", "x_2", "x_3", "x_4", "as_", "as_2"));
}

TEST(Names, AvoidReservedPrefixesAndUnderscores) {
  EXPECT_THAT(claimed("", "gl_x __a__b_ M gl gl"),
              ElementsAre("my_gl_x", "a_b", "M", "gl", "my_gl_2"));
}

TEST(Names, OfParametersComeBeforeAllOthers) {
  const auto lines = lines_of([](const Probe& k) {
    LET(n) = k.n + 1;
    LET(t0) = n * 2;
    const auto twice = t0 + k.n;
    k.data[twice] = twice;
  });
  EXPECT_THAT(lines, ElementsAre("const unsigned n_2 = n + 1u;", "const unsigned t0 = n_2 * 2u;",
                                 "const unsigned t0_2 = t0 + n;", "data[t0_2] = t0_2;"));
}

}  // namespace
}  // namespace isotach::test
