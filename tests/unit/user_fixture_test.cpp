// The kernels here are C++ on the CPU, where a planted fault can do no harm.

#include "measure/user_fixture.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "backends/registry.hpp"
#include "support/errors.hpp"

namespace isotach {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Optional;

/// A fixture of two arrays of T.
template <class T>
struct Rig {
  using Kernel = std::function<void(T* in, T* out)>;

  Rig(const std::string& in, const std::string& out, Tolerance tolerance = {})
      : fixture(open_device("cpu"), {.arguments = {in, "n=u32:1", out}}, tolerance) {}

  std::optional<std::string> verify(const Kernel& kernel) {
    const Step step{.work =
                        [kernel](const RoutineCall& call) {
                          kernel(static_cast<T*>(call.buffers[0]),
                                 static_cast<T*>(call.buffers[1]));
                        },
                    .buffers = {{0, 0, sizeof(T)}, {1, 0, sizeof(T)}}};
    return fixture.verify(*fixture.context().load({{step}}));
  }

  std::vector<std::string> adopt(const Kernel& kernel) {
    EXPECT_EQ(verify(kernel), std::nullopt);
    return fixture.adopt_result();
  }

  UserFixture fixture;
};

template <class T>
typename Rig<T>::Kernel copying(int count, const typename Rig<T>::Kernel& then = [](T*, T*) {}) {
  return [=](T* in, T* out) {
    std::copy_n(in, count, out);
    then(in, out);
  };
}

TEST(UserFixture, NamesTheFirstBadElement) {
  Rig<float> rig("in=f32[6]:iota", "out=f32[2,3]:out");
  EXPECT_THAT(rig.adopt(copying<float>(6)), ElementsAre("out"));
  EXPECT_THAT(rig.verify(copying<float>(4)), Optional(HasSubstr("out[1,1] was never written")));
  EXPECT_THAT(rig.verify(copying<float>(7)), Optional(HasSubstr("in out, element 6 was written")));
  EXPECT_THAT(rig.verify(copying<float>(6, [](float* in, float*) { in[-1] = 0; })),
              Optional(HasSubstr("in in, element -1")));
  EXPECT_THAT(rig.verify(copying<float>(6, [](const float* in, float* out) { out[2] = in[6]; })),
              Optional(HasSubstr("out[0,2] is -nan, and should be 2")));
  EXPECT_THAT(rig.verify(copying<float>(6, [](float* in, float*) { in[3] = 9; })),
              Optional(HasSubstr("input was changed: in[3] is 9")));
  EXPECT_EQ(rig.verify(copying<float>(6)), std::nullopt);
  EXPECT_FALSE(rig.fixture.works_in_place());
}

TEST(UserFixture, AcceptsAReorderedSumButNotALostTerm) {
  constexpr std::ptrdiff_t terms = 8192;
  const auto summing = [](std::ptrdiff_t first, bool backwards) {
    return [=](float* in, float* out) {
      for (std::ptrdiff_t row = 0; row < 256; ++row) {
        const std::span<const float> span(in + row * terms + first, in + (row + 1) * terms);
        out[row] = backwards ? std::accumulate(span.rbegin(), span.rend(), 0.0F)
                             : std::accumulate(span.begin(), span.end(), 0.0F);
      }
      out[256] = std::numeric_limits<float>::max();  // must not loosen the check of the others
    };
  };
  for (const char* in : {"in=f32[256,8192]:rand", "in=f32[256,8192]:rand(0,1)"}) {
    Rig<float> rig(in, "out=f32[257]:out");
    rig.adopt(summing(0, false));
    EXPECT_EQ(rig.verify(summing(0, true)), std::nullopt) << in;
    EXPECT_NE(rig.verify(summing(1, false)), std::nullopt) << in;
  }
  Rig<float> exact("in=f32[256,8192]:rand", "out=f32[257]:out", {.relative = 0});
  exact.adopt(summing(0, false));
  EXPECT_NE(exact.verify(summing(0, true)), std::nullopt);
}

TEST(UserFixture, IntegersAreExactUnlessToldOtherwise) {
  const auto off_by_one = copying<i32>(4, [](i32*, i32* out) { ++out[1]; });
  Rig<i32> exact("in=i32[4]:fill(2000000000)", "out=i32[4]:out");
  exact.adopt(copying<i32>(4));
  EXPECT_THAT(exact.verify(off_by_one),
              Optional(std::string("out[1] is 2000000001, and should be 2000000000")));
  Rig<i32> loose("in=i32[4]:iota", "out=i32[4]:out", {.absolute = 1});
  loose.adopt(copying<i32>(4));
  EXPECT_EQ(loose.verify(off_by_one), std::nullopt);
}

TEST(UserFixture, WhatTheReferenceLeavesUnwrittenStaysSo) {
  Rig<i32> rig("in=i32[4]:fill(-1)", "out=i32[4]:out");
  rig.adopt(copying<i32>(3));
  EXPECT_EQ(rig.fixture.outcomes().back().unwritten, 1U);
  EXPECT_EQ(rig.verify(copying<i32>(3)), std::nullopt);
  EXPECT_THAT(rig.verify(copying<i32>(4)), Optional(HasSubstr("should be left unwritten")));
}

TEST(UserFixture, InfinitiesAndNansMatchOnlyTheirLike) {
  using Limits = std::numeric_limits<double>;
  const auto writing = [](double first, double second) {
    return [=](double*, double* out) { std::ranges::copy(std::array{first, second}, out); };
  };
  Rig<double> rig("in=f64[1]:zeros", "out=f64[2]:out");
  rig.adopt(writing(Limits::infinity(), Limits::quiet_NaN()));
  EXPECT_EQ(rig.verify(writing(Limits::infinity(), -Limits::quiet_NaN())), std::nullopt);
  EXPECT_THAT(rig.verify(writing(Limits::max(), Limits::quiet_NaN())),
              Optional(HasSubstr("out[0]")));
  EXPECT_THAT(rig.verify(writing(Limits::infinity(), 0)), Optional(HasSubstr("out[1]")));
}

TEST(UserFixture, RestoresWhatAKernelUpdatesInPlace) {
  const auto adding = [](const float* x, float* y) { y[0] += x[0]; };
  Rig<float> rig("x=f32[1]:fill(2)", "y=f32[1]:fill(1)");
  EXPECT_THAT(rig.adopt(adding), ElementsAre("y"));
  EXPECT_TRUE(rig.fixture.works_in_place());
  EXPECT_EQ(rig.verify(adding), std::nullopt);
  EXPECT_THAT(rig.verify(copying<float>(0)), Optional(HasSubstr("y[0] is 1, and should be 3")));
}

TEST(UserFixture, ExpectsAFileOfAnyTypeButTheSameShape) {
  const TemporaryFolder folder;
  const auto file = folder.path() / "right.npy";
  Rig<double> source("in=f64[6]:iota", "out=f64[2,3]:out");
  source.verify(copying<double>(6));
  source.fixture.save("out", file);

  Rig<float> rig("in=f32[3,2]:iota", "out=f32[2,3]:out");
  rig.fixture.expect("out", file);
  EXPECT_EQ(rig.verify(copying<float>(6)), std::nullopt);
  EXPECT_THAT(rig.verify(copying<float>(5)), Optional(HasSubstr("should be 5")));
  EXPECT_TRUE(test::fails_with([&] { rig.fixture.expect("in", file); }, ErrorKind::file,
                               {"right.npy", "[2,3]", "f32[3,2]"}));
  EXPECT_TRUE(test::fails_with([&] { rig.fixture.expect("n", file); }, ErrorKind::invalid_argument,
                               {"in, out"}));
}

}  // namespace
}  // namespace isotach
