#include "measure/babelstream.hpp"

#include <functional>
#include <limits>

#include <gmock/gmock.h>

#include "backends/registry.hpp"
#include "base/system.hpp"
#include "conformance/every_device.hpp"
#include "conformance/rigged_driver.hpp"
#include "conformance/stream_case.hpp"
#include "kernels/choose.hpp"
#include "kernels/stream/gpu_grid.hpp"

namespace isotach::test {
namespace {

using testing::Contains;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;

/// The CPU, with a hand that may change each kernel's output. It is told which
/// call that is.
template <Real T>  // NOLINTNEXTLINE(misc-multiple-inheritance): a driver that is its own queue
class Saboteur final : public Driver, Queue {
 public:
  using Hand = std::function<void(u64 call, T* out)>;

  explicit Saboteur(Hand hand) : hand_(std::move(hand)) {}

  Target target() const override { return real_->target(); }
  std::unique_ptr<Allocation> allocate(u64 bytes) override { return real_->allocate(bytes); }
  std::unique_ptr<Program> load(const Source& source, const CompileCache& cache) override {
    return real_->load(source, cache);
  }
  Queue& queue() override { return *this; }

 private:
  void write(Allocation& to, u64 offset, std::span<const std::byte> bytes) override {
    real_->queue().write(to, offset, bytes);
  }
  void read(Allocation& from, u64 offset, std::span<std::byte> bytes) override {
    real_->queue().read(from, offset, bytes);
  }
  void clear(Slice slice) override { real_->queue().clear(slice); }
  void copy(Slice to, Slice from) override { real_->queue().copy(to, from); }
  void launch(const Program& program, Dim3 groups, std::span<const Slice> buffers,
              std::span<const Scalar> scalars) override {
    real_->queue().launch(program, groups, buffers, scalars);
  }
  void call(const Routine& routine, std::span<const Slice> buffers,
            std::span<const Scalar> scalars) override {
    const auto spoilt = [&](const RoutineCall& call) {
      routine(call);
      hand_(calls_++, static_cast<T*>(call.buffers.front()));
    };
    real_->queue().call(spoilt, buffers, scalars);
  }
  void flush() override {}
  void wait() override {}

  std::unique_ptr<Driver> real_ = find_adapter("cpu").open();
  Hand hand_;
  u64 calls_ = 0;
};

constexpr u64 length = 1001;
constexpr u64 classic_kernels = 5;  // the first five calls are on varied data
constexpr u64 triad_call = 3;
constexpr u64 dot_call = 4;

template <Real T>
babelstream::Outcome run_with(u64 rounds, typename Saboteur<T>::Hand hand) {
  const auto context = std::make_shared<Context>(find_adapter("cpu").info,
                                                 std::make_unique<Saboteur<T>>(std::move(hand)),
                                                 CompileCache(cache_folder()));
  const DType type = std::same_as<T, f32> ? DType::f32 : DType::f64;
  return babelstream::run(context, {.type = type, .size = length, .rounds = rounds});
}

template <class T>
class BabelStreamCheck : public testing::Test {};
using Reals = testing::Types<f32, f64>;
TYPED_TEST_SUITE(BabelStreamCheck, Reals, );

TYPED_TEST(BabelStreamCheck, PassesRightKernelsEvenOnceTheValuesUnderflow) {
  for (const u64 rounds : {2U, 100U, 1000U, 2600U})
    EXPECT_TRUE(run_with<TypeParam>(rounds, [](u64, TypeParam*) {}).is_right()) << rounds;
}

TYPED_TEST(BabelStreamCheck, FindsOneElementThatWasSpoiltOnce) {
  for (const u64 rounds : {2U, 100U, 1000U}) {
    for (const u64 round : {u64{1}, rounds}) {
      const auto outcome = run_with<TypeParam>(rounds, [&](u64 call, TypeParam* out) {
        if (call == round * classic_kernels + triad_call) out[length - 1] *= TypeParam{1.001F};
      });
      ASSERT_THAT(outcome.mismatches, testing::Not(IsEmpty())) << round << " of " << rounds;
      EXPECT_EQ(outcome.mismatches.front().name, "a");
      EXPECT_EQ(outcome.mismatches.front().index, length - 1);
    }
  }
}

TYPED_TEST(BabelStreamCheck, FindsAWrongIndexThatConstantArraysHide) {
  const auto outcome = run_with<TypeParam>(2, [](u64 call, TypeParam* out) {
    if (call % classic_kernels == triad_call) out[7] = out[8];
  });
  EXPECT_THAT(outcome.mismatches, IsEmpty());
  EXPECT_THAT(outcome.other_faults, Contains(HasSubstr("triad with varied data: out[7]")));
}

TYPED_TEST(BabelStreamCheck, FindsAWritePastTheEnd) {
  const auto outcome = run_with<TypeParam>(2, [](u64 call, TypeParam* out) {
    if (call == classic_kernels + triad_call) out[length] = 0;
  });
  EXPECT_THAT(outcome.other_faults, Contains(HasSubstr("a[]: element 1001 was written")));
}

TYPED_TEST(BabelStreamCheck, RefusesASumOfZeroOrNaN) {
  for (const u64 rounds : {2U, 100U, 1000U}) {
    for (const TypeParam sum : {TypeParam{0}, std::numeric_limits<TypeParam>::quiet_NaN()}) {
      const auto outcome = run_with<TypeParam>(rounds, [&](u64 call, TypeParam* out) {
        if (call % classic_kernels == dot_call) *out = sum;
      });
      EXPECT_THAT(outcome.mismatches, Contains(Field(&babelstream::Mismatch::name, "sum")))
          << rounds;
      EXPECT_THAT(outcome.other_faults, Contains(HasSubstr("dot with varied data")));
    }
  }
}

Plan default_dot(Dialect dialect, std::uint32_t units, u64 size) {
  Target target = portable_target(dialect);
  target.compute_units = units;
  const StreamProblem problem{DType::f32, StreamOp::dot, size};
  return kernels::choose_untuned(target, problem, {}).build(target, problem);
}

TEST(StreamGrid, FollowsTheComputeUnitsWithTheSameKernels) {
  const Plan few = default_dot(Dialect::cuda, 20, 32 * mib);
  const Plan many = default_dot(Dialect::cuda, 132, 32 * mib);
  ASSERT_EQ(few.steps.size(), 2);
  ASSERT_EQ(many.steps.size(), 2);
  EXPECT_EQ(few.steps[0].groups.x, 20 * 4);
  EXPECT_EQ(many.steps[0].groups.x, 132 * 4);
  const auto text_of = [](const Step& step) {
    return std::get<std::shared_ptr<const Source>>(step.work)->text;
  };
  for (const std::size_t i : {0U, 1U}) EXPECT_EQ(text_of(few.steps[i]), text_of(many.steps[i]));
  // A bundle's kernels are printed with no device to count the units of.
  EXPECT_EQ(text_of(default_dot(Dialect::sycl, 0, 16 * mib).steps[0]),
            text_of(default_dot(Dialect::sycl, 132, 16 * mib).steps[0]));
}

TEST(StreamGrid, LeavesOnlyAFewSumsToTheHost) {
  const auto few =
      kernels::leave_sums_to_host(default_dot(Dialect::cuda, 132, 32 * mib), DType::f32);
  EXPECT_EQ(few.plan.steps.size(), 1);
  EXPECT_EQ(few.count, 132 * 4);
  const auto many = kernels::leave_sums_to_host(default_dot(Dialect::cuda, 0, gib), DType::f32);
  EXPECT_GT(many.plan.steps.size(), 1);
  EXPECT_EQ(many.count, 1);

  const Target sycl = portable_target(Dialect::sycl);
  const StreamProblem dot{DType::f32, StreamOp::dot, mib};
  const Plan reduction = kernels::choose_untuned(sycl, dot, {"reduction-range"}).build(sycl, dot);
  EXPECT_EQ(kernels::leave_sums_to_host(reduction, dot.type).plan.steps.size(),
            reduction.steps.size());
}

/// The property test draws such launches on the rest, which are slow to open afresh.
std::vector<DeviceKind> quick_to_open() { return {{"cuda"}, {"vulkan"}}; }

using Strides = DeviceTest;
RUN_ON(quick_to_open(), Strides);

TEST_P(Strides, CoverTheArrayOnceWhateverTheGrid) {
  // Seven groups do not divide the pieces, and under the second limit they are
  // spread as 4 x 2.
  for (const std::uint32_t most_in_x : {65535U, 4U}) {
    const Device rigged(open_rigged(GetParam().backend, [&](Target& target) {
                          target.compute_units = 7;
                          target.limits.groups.x = most_in_x;
                        }).context);
    for (const StreamOp op : {StreamOp::nstream, StreamOp::dot}) {
      const Config config{{"threads", 32}, {"lanes", 1}, {kernels::groups_per_unit, 1}};
      EXPECT_TRUE(
          is_exact(rigged, {.op = op, .size = 70'001, .offsets = {1, 2, 3}, .config = config}));
    }
  }
}

using Readback = DeviceTest;
RUN_ON_EVERY_BACKEND(Readback);

TEST_P(Readback, BuffersWorkAsAnyOther) {
  const Array<f32> x = device().upload<f32>(std::array<f32, 3>{1, 2, 3});
  const Array<f32> out(
      detail::View{.buffer = std::make_shared<Buffer>(x.view().buffer->context().shared_from_this(),
                                                      2 * sizeof(f32), Buffer::Purpose::readback),
                   .layout = {.columns = 2}});
  out.write(std::array<f32, 2>{7, 8});
  dot(x, x, out.slice(1, 1));
  EXPECT_THAT(out.to_host(), testing::ElementsAre(7, 14));
}

}  // namespace
}  // namespace isotach::test
