#include "explain/causes.hpp"

#include <algorithm>
#include <functional>
#include <map>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "measure/random.hpp"
#include "measure/verdict.hpp"

namespace isotach::explain {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;
using enum Change;

constexpr int rounds = 21;

Changes everything() {
  return {loop_counters, index_clamps, workgroup_zeroing, spirv_opt, dispatch_wait};
}

/// Times that stray from the true one by up to `spread` either way.
class Noise {
 public:
  explicit Noise(double spread) : spread_(spread) {}

  std::vector<double> around(double seconds) {
    std::vector<double> samples(rounds);
    for (double& sample : samples) sample = seconds * (1 + spread_ * values_[drawn_++]);
    return samples;
  }

 private:
  double spread_;
  RandomValues<double> values_{1};
  u64 drawn_ = 0;
};

class FakeLab final : public Lab {
 public:
  explicit FakeLab(std::function<double(const Changes&)> seconds) : seconds_(std::move(seconds)) {}

  Prospect assess(Change change) override {
    return prospects.contains(change) ? prospects[change] : Prospect{true, "Advice."};
  }

  void verify(const Changes& changes) override {
    for (const Change change : changes) {
      if (faults.contains(change)) throw Error(ErrorKind::device, faults[change], "mend it");
    }
    verified.insert(changes);
  }

  std::vector<std::vector<double>> time(std::span<const Setup> setups) override {
    std::vector<std::vector<double>> samples;
    for (const Setup& setup : setups) {
      EXPECT_TRUE(verified.contains(setup.changes)) << "timed before it was verified";
      samples.push_back(noise_.around((setup.is_rival ? rival_seconds : seconds_(setup.changes)) +
                                      (setup.timing == Timing::host_waited ? wait_seconds : 0)));
    }
    return samples;
  }

  std::map<Change, Prospect> prospects;
  std::map<Change, std::string> faults;
  std::set<Changes> verified{Changes{}};
  double rival_seconds = 5e-3;
  double wait_seconds = 60e-6;

 private:
  std::function<double(const Changes&)> seconds_;
  Noise noise_{0.01};
};

std::vector<std::string> names_of(const std::vector<Cause>& causes) {
  std::vector<std::string> names(causes.size());
  std::ranges::transform(causes, names.begin(), &Cause::name);
  return names;
}

double value_of(const std::optional<Ratio>& ratio) { return ratio.value_or(Ratio{}).value; }

/// The counters hide the clamps, and spirv-opt does harm.
double textbook(const Changes& changes) {
  if (!changes.contains(loop_counters)) return 0.170;
  return (changes.contains(index_clamps) ? 4e-3 : 7.2e-3) * (changes.contains(spirv_opt) ? 1.2 : 1);
}

TEST(Causes, AreRemovedLargestFirstSoThatMaskedOnesShow) {
  FakeLab lab(textbook);
  const Findings findings = find_causes(lab, {everything(), true});
  ASSERT_THAT(names_of(findings.causes), ElementsAre("loop-counters", "index-clamps"));
  EXPECT_THAT(value_of(findings.causes[0].speedup), DoubleNear(23.6, 0.3));
  EXPECT_THAT(value_of(findings.causes[0].remaining), DoubleNear(0.694, 0.01));
  EXPECT_THAT(value_of(findings.causes[1].speedup), DoubleNear(1.8, 0.03));
  EXPECT_THAT(value_of(findings.causes[1].remaining), DoubleNear(1.25, 0.02));
  EXPECT_THAT(names_of(findings.cleared),
              UnorderedElementsAre("workgroup-zeroing", "spirv-opt", "dispatch-wait"));
  EXPECT_THAT(findings.notes, IsEmpty());
}

TEST(Causes, AreNotFoundInNoise) {
  FakeLab lab([](const Changes&) { return 5e-3; });
  for (int i = 0; i < 100; ++i) EXPECT_THAT(find_causes(lab, {everything()}).causes, IsEmpty());
}

TEST(Causes, AWaitCountsOnceTheKernelIsShortEnough) {
  FakeLab lab([](const Changes& changes) { return changes.contains(loop_counters) ? 2e-5 : 2e-3; });
  const Findings findings = find_causes(lab, {everything()});
  ASSERT_THAT(names_of(findings.causes), ElementsAre("loop-counters", "dispatch-wait"));
  EXPECT_THAT(value_of(findings.causes[1].speedup), DoubleNear(4, 0.1));
  EXPECT_FALSE(findings.causes[1].remaining);
}

TEST(Causes, ThatPayOnlyTogetherAreBothFound) {
  FakeLab lab([](const Changes& changes) {
    return changes.contains(loop_counters) && changes.contains(index_clamps) ? 0.1 : 1;
  });
  const Findings findings = find_causes(lab, {everything()});
  ASSERT_THAT(names_of(findings.causes), ElementsAre("loop-counters", "index-clamps"));
  EXPECT_THAT(findings.causes[0].advice, HasSubstr("only once index-clamps"));
  EXPECT_THAT(value_of(findings.causes[1].speedup), DoubleNear(10, 0.2));
}

TEST(Causes, AClampThatFiresIsNeverStripped) {
  FakeLab lab(textbook);
  lab.prospects[index_clamps] = {false, "a clamp on tile fired; mend the index"};
  const Findings findings = find_causes(lab, {everything()});
  EXPECT_THAT(names_of(findings.causes), ElementsAre("loop-counters"));
  EXPECT_THAT(findings.notes, ElementsAre(HasSubstr("tile")));
  for (const Changes& changes : lab.verified) EXPECT_FALSE(changes.contains(index_clamps));
}

TEST(Causes, AFailedExperimentCostsOneNote) {
  FakeLab lab(textbook);
  lab.faults[workgroup_zeroing] = "the worker died";
  const Findings findings = find_causes(lab, {everything()});
  EXPECT_THAT(names_of(findings.causes), ElementsAre("loop-counters", "index-clamps"));
  EXPECT_THAT(findings.notes,
              ElementsAre(HasSubstr("workgroup-zeroing was discarded: the worker")));
}

TEST(SpeedVerdict, SeldomCriesWolfAndCatchesTenPercent) {
  Noise noise(0.06);
  int alarms = 0;
  for (int i = 0; i < 100; ++i) {
    const SpeedVerdict self = verdict_of(paired_ratio(noise.around(1), noise.around(1)));
    alarms += self == SpeedVerdict::faster || self == SpeedVerdict::slower ? 1 : 0;
    EXPECT_EQ(verdict_of(paired_ratio(noise.around(1), noise.around(1.1))), SpeedVerdict::slower);
  }
  EXPECT_LE(alarms, 5);
}

TEST(SpeedVerdict, TellsSamenessFromIgnorance) {
  EXPECT_EQ(verdict_of({1.01, 1.005, 1.015}), SpeedVerdict::same);
  EXPECT_EQ(verdict_of({1.01, 0.8, 1.3}), SpeedVerdict::unclear);
  EXPECT_EQ(verdict_of({1.2, 1.01, 1.3}), SpeedVerdict::faster);
}

}  // namespace
}  // namespace isotach::explain
