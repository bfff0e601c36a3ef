// What compiles as C++ but is refused while tracing or printing.

#include <optional>
#include <stdexcept>

#include <gmock/gmock.h>

#include "support/errors.hpp"
#include "unit/language_probe.hpp"

namespace isotach::test {
namespace {

using namespace lang;
using testing::ElementsAre;
using testing::HasSubstr;

void expect_rejected(std::string_view phrase, const Statements& statements) {
  EXPECT_TRUE(fails_with([&] { probe(statements); }, ErrorKind::compile, {"kernel probe", phrase}));
}

void expect_accepted(const Statements& statements) { EXPECT_NO_THROW(probe(statements)); }

TEST(LanguageRules, RejectsABreakOutOfABlock) {
  expect_rejected("a break or return", [](const Probe& k) {
    FOR (i, 0, k.n) break;
  });
  expect_rejected("a break or return", [](const Probe& k) {
    FOR (i, 0, k.n) {
      IF (i == 3) break;
    }
  });
}

TEST(LanguageRules, RejectsAReturnOutOfABlock) {
  expect_rejected("a break or return", [](const Probe& k) {
    IF (thread_x() >= k.n) return;
  });
  expect_rejected("a break or return", [](const Probe& k) {
    FOR (i, 0, k.n) return;
  });
}

TEST(LanguageRules, AContinueOnlyEndsTheTraceOfItsBlock) {
  const auto lines = lines_of([](const Probe& k) {
    FOR (i, 0, k.n) {
      IF (i == 3) continue;
      k.data[i] = 1;
    }
  });
  EXPECT_THAT(lines, ElementsAre(HasSubstr("for"), "if (i == 3u) {", "}", "data[i] = 1u;", "}"));
}

TEST(LanguageRules, RejectsAStrayElse) {
  constexpr std::string_view stray = "an ELSE does not follow an IF";
  expect_rejected(stray, [](const Probe&) { ELSE barrier(); });
  expect_rejected(stray, [](const Probe& k) {
    IF (k.n == 0) barrier();
    barrier();
    ELSE barrier();
  });
  expect_rejected(stray, [](const Probe& k) {
    FOR (i, 0, k.n) {
      IF (i == 0) barrier();
    }
    ELSE barrier();
  });
  expect_rejected(stray, [](const Probe& k) {
    IF (k.n == 0) barrier();
    ELSE barrier();
    ELSE barrier();
  });
  expect_rejected(stray, [](const Probe& k) {
    IF (k.n == 0) barrier();
    ELSE {
      barrier();
      IF (k.n == 1) barrier();
    }
    ELSE barrier();
  });
}

TEST(LanguageRules, RejectsAValueOutsideItsBlock) {
  constexpr std::string_view outside = "outside the IF or FOR that made it";
  expect_rejected(outside, [](const Probe& k) {
    std::optional<Val<u32>> index;
    FOR (i, 0, k.n) index.emplace(i);
    k.data[0] = index.value();
  });
  expect_rejected(outside, [](const Probe& k) {
    std::vector<Var<f32>> variables;
    IF (k.n == 0) variables.emplace_back("x", k.s);
    ELSE variables.front() = 1;
  });
}

TEST(LanguageRules, RejectsAValueOfAnotherKernel) {
  std::vector<Probe> earlier;
  probe([&](const Probe& k) { earlier.push_back(k); });
  expect_rejected("another kernel", [&](const Probe& k) { k.out[0] = earlier.front().s; });
  expect_rejected("another kernel", [&](const Probe& k) { earlier.front().out[0] = k.s; });
}

TEST(LanguageRules, RejectsUseOutsideAKernelEvenAfterAnInterruptedTrace) {
  const auto interrupt = [](const Probe& k) {
    IF (k.n == 0) throw std::range_error("mine");
  };
  EXPECT_THROW(probe(interrupt), std::range_error);
  EXPECT_TRUE(fails_with(thread_x, ErrorKind::compile, {"outside a kernel"}));
}

TEST(LanguageRules, CapsTheNumberOfOperations) {
  expect_rejected("over 500000 operations", [](const Probe& k) {
    for (int i = 0; i < 1'000'000; ++i) k.out[i] = k.s;
  });
}

TEST(LanguageRules, RejectsABarrierThatSomeThreadsMightMiss) {
  constexpr std::string_view divergent = "a barrier is inside an IF or FOR that may differ";
  expect_rejected(divergent, [](const Probe&) {
    IF (thread_y() == 0) barrier();
  });
  expect_rejected(divergent, [](const Probe& k) {
    IF (k.data[0] == 0) barrier();
  });
  expect_rejected(divergent, [](const Probe& k) {
    FOR (i, thread_x(), k.n) barrier();
  });
  expect_rejected(divergent, [](const Probe& k) {
    IF (thread_x() == 0) k.out[0] = 1;
    ELSE barrier();
  });
  // The variable differs only from the second time round.
  expect_rejected(divergent, [](const Probe& k) {
    VAR(seen) = false;
    FOR (i, 0, k.n) {
      IF (seen) barrier();
      IF (thread_x() == i) seen = true;
    }
  });
  expect_rejected("a subgroup operation is inside", [](const Probe& k) {
    IF (subgroup_lane() == 0) k.out[0] = subgroup_sum(k.s);
  });
}

TEST(LanguageRules, AcceptsABarrierThatAllThreadsReach) {
  expect_accepted([](const Probe& k) {
    VAR(rounds) = k.n + group_x();
    rounds *= 2;
    FOR (i, 0, rounds) {
      IF (k.in[i] > k.s) barrier();
    }
  });
}

TEST(LanguageRules, RejectsReadingAnOut) {
  expect_rejected("the Out buffer out is read", [](const Probe& k) { k.out[0] = k.out[1]; });
  expect_rejected("the Out buffer out is read", [](const Probe& k) { k.out[0] += 1; });
  const auto count = [](Out<u32> total) { atomic_add(total[0], 1); };
  EXPECT_TRUE(fails_with([&] { return Kernel("count", {"total"}, count); }, ErrorKind::compile,
                         {"an atomic reads the Out buffer total", "InOut"}));
}

TEST(LanguageRules, RejectsBadLanes) {
  expect_rejected("a vector has 3 lanes", [](const Probe& k) { splat(k.s, 3); });
  expect_rejected("a vector has 0 lanes",
                  [](const Probe& k) { pack(0, [&](int) { return k.s; }); });
  expect_rejected("f32x2 has no lane 2", [](const Probe& k) { splat<2>(k.s)[2]; });
  expect_rejected("f32x4 has no lane -1", [](const Probe& k) { splat<4>(k.s)[-1]; });
  expect_rejected("2 and 4 lanes are mixed", [](const Probe& k) { splat(k.s, 2) + splat(k.s, 4); });
}

TEST(LanguageRules, ABufferIsGivenItsLanesOnceAndBeforeUse) {
  const auto fails = [](int calls, bool is_used, std::string_view phrase) {
    const auto fill = [&](Out<Vec<f32>> out) {
      group_size(1);
      for (int i = 0; i < calls; ++i) out.set_lanes(2);
      if (is_used) out[0] = splat(1.0F, 2);
    };
    return fails_with([&] { return Kernel("fill", {"out"}, fill); }, ErrorKind::compile, {phrase});
  };
  EXPECT_TRUE(fails(0, true, "out is used before it has a number of lanes"));
  EXPECT_TRUE(fails(0, false, "out has no number of lanes"));
  EXPECT_TRUE(fails(2, true, "set_lanes is called twice on out"));
}

TEST(LanguageRules, RejectsBadSharedArraysAndIndices) {
  const auto tile = [] { return Shared<f32>("tile", {2, 8}); };
  expect_accepted([&](const Probe&) { tile()(1, 7) = 0; });
  expect_rejected("index 2 is past the end of tile", [&](const Probe&) { tile()(2, 0) = 0; });
  expect_rejected("index 8 is past the end of tile", [&](const Probe&) { tile()(0, 8) = 0; });
  expect_rejected("2 dimensions but is given 1", [&](const Probe&) { tile()(0) = 0; });
  expect_rejected("no definite size", [](const Probe&) { const Shared<f32> a("a", {2, 0}); });
  expect_rejected("no definite size", [](const Probe&) { const Shared<Vec<f32>> a("a", {2}); });
  expect_rejected("no definite size",
                  [](const Probe&) { const Shared<f32> a("a", {2}, Padding{-1}); });
}

TEST(LanguageRules, RejectsAConstantThatDoesNotFit) {
  expect_rejected("u32 cannot hold -1", [](const Probe& k) { k.out[-1] = 0; });
  expect_rejected("u32 cannot hold 4294967296", [](const Probe& k) { k.n + 4'294'967'296; });
  expect_rejected("i32 cannot hold 2147483648",
                  [](const Probe& k) { cast<i32>(k.n) + (1U << 31); });
  expect_rejected("f32 cannot hold 16777217", [](const Probe& k) { k.s + 16'777'217; });
  expect_rejected("-1 does not fit u32", [](const Probe&) { cast<u32>(Val<f32>(-1)); });
  expect_accepted([](const Probe& k) {
    k.data[0] = 4'294'967'295;
    k.out[0] = cast<f32>(cast<i32>(k.n) + -2'147'483'648) + 16'777'218;
  });
}

TEST(LanguageRules, RejectsWhatIsUndefinedForEveryInput) {
  expect_rejected("divided by zero", [](const Probe& k) { k.n / 0; });
  expect_rejected("divided by zero", [](const Probe& k) { k.n % 0; });
  expect_rejected("divided by zero", [](const Probe& k) { splat<2>(k.n) / 0; });
  expect_rejected("shifted by 32", [](const Probe& k) { k.n << 32; });
  expect_rejected("a step of 0", [](const Probe& k) {
    FOR (i, 0, k.n, 0) barrier();
  });
}

TEST(LanguageRules, RejectsAMissingOrEmptyGroupSize) {
  EXPECT_TRUE(fails_with([] { return Kernel("idle", {"out"}, [](Out<f32>) {}); },
                         ErrorKind::compile, {"kernel idle", "no group size", "call group_size"}));
  expect_rejected("its group size is 8x0x1", [](const Probe&) { group_size(8, 0); });
}

TEST(LanguageRules, RejectsANameThatNoDialectCouldTake) {
  for (const char* name : {"", "_", "2x", "_2", "a b", "größe"}) {
    expect_rejected("cannot be a name", [&](const Probe& k) { let(name, k.s); });
  }
}

TEST(LanguageRules, PortableWgslHasNoF64) {
  const Kernel kernel = probe([](const Probe& k) { k.out[0] = cast<f32>(cast<f64>(k.s) / 3); });
  EXPECT_THAT(kernel.source(Dialect::glsl), HasSubstr("double(s) / 3.0lf"));
  EXPECT_TRUE(fails_with([&] { kernel.source(Dialect::wgsl); }, ErrorKind::unsupported,
                         {"kernel probe needs f64"}));
}

TEST(LanguageRules, PortableWgslHasNoSubgroups) {
  for (const Kernel& kernel : {probe([](const Probe& k) { k.out[0] = subgroup_sum(k.s); }),
                               probe([](const Probe& k) { k.data[0] = subgroup_size(); })}) {
    EXPECT_THAT(kernel.source(Dialect::glsl), HasSubstr("GL_KHR_shader_subgroup"));
    EXPECT_TRUE(fails_with([&] { kernel.source(Dialect::wgsl); }, ErrorKind::unsupported,
                           {"kernel probe needs subgroup operations"}));
  }
}

TEST(LanguageRules, SubgroupOperationsOnCudaNeedWholeWarps) {
  const Kernel kernel = probe([](const Probe& k) {
    group_size(48);
    k.out[0] = subgroup_sum(k.s);
  });
  EXPECT_TRUE(fails_with([&] { kernel.source(Dialect::cuda); }, ErrorKind::unsupported,
                         {"48 threads", "a multiple of 32"}));
}

}  // namespace
}  // namespace isotach::test
