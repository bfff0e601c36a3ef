// Which lines a trace prints as, and in what order.

#include <gmock/gmock.h>

#include "unit/language_probe.hpp"

namespace isotach::test {
namespace {

using namespace lang;
using testing::Each;
using testing::ElementsAre;
using testing::Lt;
using testing::SizeIs;

TEST(Scheduling, PrintsTheSameWhicheverOperandWasEvaluatedFirst) {
  const auto in_order = [](bool left_first) {
    return lines_of([=](const Probe& k) {
      const auto square = [&](int index) {
        const auto x = k.in[index] + k.s;
        return x * x;
      };
      const auto first = square(left_first ? 0 : 1);
      const auto second = square(left_first ? 1 : 0);
      k.out[0] = left_first ? first - second : second - first;
    });
  };
  EXPECT_THAT(in_order(true), ElementsAre("const float t0 = in[0u] + s;",  //
                                          "const float t1 = in[1u] + s;",  //
                                          "out[0u] = t0 * t0 - t1 * t1;"));
  EXPECT_EQ(in_order(false), in_order(true));
}

TEST(Scheduling, ALoadKeepsItsValueAcrossAStore) {
  const auto lines = lines_of([](const Probe& k) {
    const auto before = k.data[0];
    k.data[0] = k.data[1];
    k.data[1] = before + 1;
  });
  EXPECT_THAT(lines, ElementsAre("const unsigned t0 = data[0u];", "data[0u] = data[1u];",
                                 "data[1u] = t0 + 1u;"));
}

TEST(Scheduling, ALoadStaysAheadOfABarrierOrAnAtomic) {
  const auto across = [](const Statements& obstacle) {
    return lines_of([&](const Probe& k) {
      const auto before = k.data[0];
      obstacle(k);
      k.data[1] = before;
    });
  };
  EXPECT_THAT(across([](const Probe&) { barrier(); }),
              ElementsAre("const unsigned t0 = data[0u];", "__syncthreads();", "data[1u] = t0;"));
  EXPECT_THAT(
      across([](const Probe& k) { atomic_add(k.data[0], 1); }),
      ElementsAre("const unsigned t0 = data[0u];", "atomicAdd(&data[0u], 1u);", "data[1u] = t0;"));
  EXPECT_THAT(across([](const Probe& k) { k.out[0] = 0; }),
              ElementsAre("out[0u] = 0.0f;", "data[1u] = data[0u];"));
}

TEST(Scheduling, ALoopReadsItsBoundsOnce) {
  const auto lines = lines_of([](const Probe& k) {
    FOR (i, 0, k.data[0]) k.data[i] = 0;
  });
  EXPECT_THAT(lines, ElementsAre("const unsigned t0 = data[0u];",
                                 "for (unsigned i = 0u; i < t0; i += 1u) {", "data[i] = 0u;", "}"));
}

TEST(Scheduling, DropsDeadValuesButNoEffects) {
  const auto lines = lines_of([](const Probe& k) {
    LET(unused) = sqrt(k.in[k.n + 1]);
    unused + subgroup_sum(k.s);
    atomic_max(k.data[0], k.n) + 1;
  });
  EXPECT_THAT(lines, ElementsAre("atomicMax(&data[0u], n);"));
}

TEST(Scheduling, BreaksALongChainIntoShortLines) {
  const auto lines = lines_of([](const Probe& k) {
    std::vector<Val<f32>> sums{k.s};
    for (int i = 0; i < 50'000; ++i) sums.push_back(sums.back() + k.s);
    k.out[0] = sums.back();
  });
  EXPECT_THAT(lines, Each(SizeIs(Lt(100))));
}

TEST(Branches, ElseIfChains) {
  const auto lines = lines_of([](const Probe& k) {
    IF (k.n == 0) k.data[0] = 0;
    ELSE IF (k.n == 1) k.data[0] = 1;
    ELSE IF (k.n == 2) k.data[0] = 2;
    ELSE k.data[0] = 3;
    barrier();
  });
  EXPECT_THAT(lines, ElementsAre("if (n == 0u) {", "data[0u] = 0u;",         //
                                 "} else if (n == 1u) {", "data[0u] = 1u;",  //
                                 "} else if (n == 2u) {", "data[0u] = 2u;",  //
                                 "} else {", "data[0u] = 3u;", "}", "__syncthreads();"));
}

TEST(Folding, DropsIntegerIdentities) {
  const auto lines = lines_of([](const Probe& k) {
    k.data[(k.n + 0) * 1 / 1] = k.n * 0 + k.n % 1 + (k.n >> 0);
    k.data[0] = select(Val<u32>(2) < 3 && true, cast<u32>(k.n), thread_x());
  });
  EXPECT_THAT(lines, ElementsAre("data[n] = n;", "data[0u] = n;"));
}

TEST(Folding, KeepsWhatIsNoIdentityForNanOrNegativeZero) {
  EXPECT_THAT(lines_of([](const Probe& k) { k.out[0] = k.s * 0 + 0; }),
              ElementsAre("out[0u] = s * 0.0f + 0.0f;"));
}

// WGSL refuses a constant expression that wraps or is not finite, so none may reach it.
TEST(Folding, LeavesNoConstantExpression) {
  const auto lines = lines_of([](const Probe& k) {
    LET(zero) = 0U;
    k.data[0] = zero - 1;
    k.data[1] = (splat<2>(zero) - pack(zero, 2))[1];
    k.data[2] = cast<u32>(Val<i32>(-7) / 2);
    k.out[0] = fma(sqrt(Val<f32>(9)), 2, floor(Val<f32>(-0.5F)));
    k.out[1] = log(Val<f32>(0));
  });
  EXPECT_THAT(lines, ElementsAre("data[0u] = 4294967295u;", "data[1u] = 4294967294u;",
                                 "data[2u] = 4294967293u;", "out[0u] = 5.0f;",
                                 "out[1u] = __uint_as_float(0xff800000u);"));
}

TEST(Folding, SeesThroughVectors) {
  const auto lines = lines_of([](const Probe& k) {
    VAR(v) = pack(k.s, 1);
    const Val<f32x2> now = v;
    v = pack(now[0], now[1]) * splat(k.s, 1)[0];
    k.out[0] = pack(k.in[0], k.s)[1];
  });
  EXPECT_THAT(
      lines, ElementsAre("float2 v = make_float2(s, 1.0f);", "v = v * splat2(s);", "out[0u] = s;"));
}

TEST(Expressions, HaveOnlyTheParenthesesThatSomeDialectNeeds) {
  const auto lines = lines_of([](const Probe& k) {
    k.out[0] = k.s - (k.s - 1) - k.s * k.s / (k.s * -(-k.s));
    k.data[0] = ((k.n + 1) << 2) | (k.n & 3);
    IF ((k.n < 1 && k.n < 2 && k.n < 3) || !(k.n < 4)) barrier();
  });
  EXPECT_THAT(lines, ElementsAre("out[0u] = s - (s - 1.0f) - s * s / (s * -(-s));",
                                 "data[0u] = ((n + 1u) << 2u) | (n & 3u);",
                                 "if ((n < 1u && n < 2u && n < 3u) || !(n < 4u)) {",
                                 "__syncthreads();", "}"));
}

// No test on a software device would notice, since lavapipe computes what C does.
TEST(Expressions, AvoidTheSignedRemainderThatVulkanLeavesUndefined) {
  const auto remainder = [](const Probe& k) { k.out[0] = cast<f32>(cast<i32>(k.n) % 3); };
  for (const Dialect dialect : {Dialect::glsl, Dialect::wgsl}) {
    EXPECT_THAT(lines_of(remainder, dialect), ElementsAre(testing::HasSubstr("signed_remainder(")));
  }
}

TEST(Comments, CannotSwallowOrBecomeCode) {
  EXPECT_THAT(lines_of([](const Probe&) { comment("one \\\ntwo\rthree"); }),
              ElementsAre("// one", "// two?three"));
}

}  // namespace
}  // namespace isotach::test
