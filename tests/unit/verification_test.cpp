// Kernels with planted faults must be called wrong, and never be timed.

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "backends/registry.hpp"
#include "kernels/choose.hpp"
#include "measure/contest.hpp"
#include "measure/gemm_fixture.hpp"
#include "measure/stream_fixture.hpp"

namespace isotach {
namespace {

using testing::HasSubstr;

const Sampling brief{.batch_seconds = 1e-4, .rounds = 9};

template <class Problem>
Plan right_plan(const Context& context, const Problem& problem) {
  return kernels::choose_kernel(context.target(), problem, {}).build(context.target(), problem);
}

/// `plan`, and after it `tamper` on one of its operands.
Plan followed_by(Plan plan, int operand, const std::function<void(float*)>& tamper) {
  plan.steps.push_back(
      {.work = [tamper](const RoutineCall& call) { tamper(static_cast<float*>(call.buffers[0])); },
       .buffers = {{operand, 0, sizeof(float)}}});
  return plan;
}

Entrant entrant_for(const std::shared_ptr<Fixture>& fixture, Plan plan, double amount = 1) {
  return {.result = {.workload = {.name = "test", .amount = amount},
                     .device = "cpu",
                     .variant = "planted"},
          .fixture = fixture,
          .executable = fixture->context().load(std::move(plan))};
}

void expect_wrong(const Result& result, const std::string& phrase) {
  EXPECT_EQ(result.status, Status::wrong);
  EXPECT_THAT(result.note, HasSubstr(phrase));
  EXPECT_TRUE(result.samples.empty());
  EXPECT_FALSE(result.baseline);
}

/// The parameter is the side of C. The larger is checked by projections.
class FaultyGemm : public testing::TestWithParam<u64> {
 protected:
  Result judge(Plan plan) const {
    return hold_contest({entrant_for(fixture, std::move(plan))}, nullptr, brief).front();
  }

  Result judge_tampered(const std::function<void(float*)>& tamper) const {
    return judge(followed_by(right_plan(*cpu, problem), GemmProblem::operand_c, tamper));
  }

  u64 side = GetParam();
  std::shared_ptr<Context> cpu = open_device("cpu");
  GemmProblem problem = packed_problem(DType::f32, {.m = side, .n = side, .k = 301});
  std::shared_ptr<Fixture> fixture = std::make_shared<GemmFixture>(cpu, problem, 7);
};

INSTANTIATE_TEST_SUITE_P(Verification, FaultyGemm, testing::Values(20, 400),
                         testing::PrintToStringParamName());

TEST_P(FaultyGemm, ARightKernelIsTimed) {
  const Result result = judge(right_plan(*cpu, problem));
  EXPECT_EQ(result.status, Status::ok) << result.note;
  EXPECT_EQ(result.samples.size(), 9);
}

TEST_P(FaultyGemm, WritesNan) {
  expect_wrong(
      judge_tampered([&](float* c) { c[3 * side + 5] = std::numeric_limits<float>::quiet_NaN(); }),
      "C[3][5] is nan");
}

TEST_P(FaultyGemm, WritesNothingWhereARightOneRanBefore) {
  ASSERT_EQ(judge(right_plan(*cpu, problem)).status, Status::ok);
  expect_wrong(judge({}), "C[0][0]");
}

TEST_P(FaultyGemm, WritesTheTranspose) {
  const auto transpose = [&](float* c) {
    for (u64 i = 0; i < side; ++i) {
      for (u64 j = 0; j < i; ++j) std::swap(c[i * side + j], c[j * side + i]);
    }
  };
  expect_wrong(judge_tampered(transpose), "C[0][1]");
}

// The elements are about 6 in size.
TEST_P(FaultyGemm, HasOneCornerALittleOff) {
  const std::string last = std::to_string(side - 1);
  expect_wrong(judge_tampered([&](float* c) { c[side * side - 1] += 0.002F; }),
               "C[" + last + "][" + last + "]");
}

TEST_P(FaultyGemm, HasErrorsThatCancelInARowsSum) {
  const auto shift = [&](float* c) {
    c[side + 2] += 1;
    c[side + 9] -= 1;
  };
  expect_wrong(judge_tampered(shift), "C[1][2]");
}

TEST_P(FaultyGemm, WritesOutsideTheResult) {
  expect_wrong(judge_tampered([&](float* c) { c[side * side] = 0; }),
               std::to_string(side * side) + " was written, past the end");
  expect_wrong(judge_tampered([](float* c) { c[-2] = 0; }), "-2 was written, before the start");
}

TEST_P(FaultyGemm, DropsTheTailOfK) {
  GemmProblem shorter = problem;
  shorter.a = some_columns(problem.a, 0, 300);
  shorter.b = some_rows(problem.b, 0, 300);
  expect_wrong(judge(right_plan(*cpu, shorter)), "C[0][0]");
}

TEST_P(FaultyGemm, HasOnlyThePrecisionOfTf32) {
  const auto round_off = [&](float* c) {
    for (float& x : std::span(c, side * side))
      x = std::bit_cast<float>((std::bit_cast<u32>(x) + 0x1000U) & ~0x1FFFU);
  };
  expect_wrong(judge_tampered(round_off), "C[0][");
}

class FaultyStream : public testing::Test {
 protected:
  static constexpr u64 size = 100'003;

  Entrant entrant(StreamOp op, const std::function<void(float*)>& tamper = [](float*) {}) const {
    const Plan plan = right_plan(*cpu, StreamProblem{DType::f32, op, size});
    return entrant_for(std::make_shared<StreamFixture>(arrays, op),
                       followed_by(plan, StreamProblem::operand_out, tamper));
  }

  std::shared_ptr<Context> cpu = open_device("cpu");
  std::shared_ptr<StreamArrays> arrays = std::make_shared<StreamArrays>(cpu, DType::f32, size, 11);
};

TEST_F(FaultyStream, OneBadElementIsFoundHoweverManyRoundsAreRun) {
  for (const int rounds : {2, 100, 1000}) {
    for (const StreamOpTraits& traits : stream_ops) {
      const bool is_dot = traits.op == StreamOp::dot;
      const Entrant faulty = entrant(
          traits.op, [&](float* out) { out[is_dot ? 0 : 77'777] += is_dot ? 0.01F : 1e-5F; });
      const Result result =
          hold_contest({faulty}, nullptr, {.rounds = rounds, .least_rounds = rounds}).front();
      expect_wrong(result, is_dot ? "the sum is" : "out[77777]");
    }
  }
}

TEST_F(FaultyStream, AKernelThatWorksInPlaceGetsItsInputsBackBeforeEachTimedRun) {
  std::vector<float> seen;
  const Entrant nstream =
      entrant(StreamOp::nstream, [&](const float* out) { seen.push_back(out[5]); });
  ASSERT_EQ(hold_contest({nstream}, nullptr, brief).front().status, Status::ok);
  EXPECT_GT(seen.size(), 9);
  EXPECT_THAT(seen, testing::Each(seen.front()));
}

TEST_F(FaultyStream, AWrongBaselineGivesNoRatio) {
  Entrant baseline = entrant(StreamOp::copy, [](float* out) { out[0] = 2; });
  const Result result = hold_contest({entrant(StreamOp::triad)}, &baseline, brief).front();
  EXPECT_EQ(result.status, Status::ok);
  EXPECT_FALSE(result.baseline);
  EXPECT_THAT(result.baseline_note, HasSubstr("is wrong: out[0] is 2"));
}

TEST_F(FaultyStream, AFailureWhileTimingEndsOnlyItsOwnEntrant) {
  int runs = 0;
  const Entrant failing = entrant(StreamOp::add, [&](float*) {
    if (++runs > 12) throw Error(ErrorKind::device, "the device fell over", "stand it up");
  });
  Entrant baseline = entrant(StreamOp::copy);
  const std::vector<Result> results =
      hold_contest({failing, entrant(StreamOp::mul)}, &baseline, brief);
  EXPECT_EQ(results[0].status, Status::failed);
  EXPECT_THAT(results[0].note, HasSubstr("fell over"));
  EXPECT_TRUE(results[0].samples.empty());
  EXPECT_EQ(results[1].status, Status::ok);
  EXPECT_TRUE(results[1].baseline);
}

}  // namespace
}  // namespace isotach
