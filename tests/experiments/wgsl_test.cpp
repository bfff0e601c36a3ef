#include <algorithm>
#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "backends/registry.hpp"
#include "explain/inspect_spirv.hpp"
#include "explain/tap.hpp"
#include "explain/wgsl/checks.hpp"
#include "explain/wgsl/probe.hpp"
#include "explain/wgsl_experiments.hpp"
#include "support/errors.hpp"
#include "support/skips.hpp"

// A program of its own, since the tap must be in the environment before Vulkan starts.
namespace isotach::explain {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

// NOLINTBEGIN(concurrency-mt-unsafe): tests run one at a time

TEST(TapFolder, KeepsTheUsersOwnLayers) {
  try {
    const TapFolder trial;
  } catch (const Error& error) {
    SKIP_FOR_WANT_OF_SOFTWARE(error.what());
  }
  const auto check = [] {
    ::setenv("VK_LAYER_PATH", "/their layers", 1);
    ::setenv("VK_INSTANCE_LAYERS", "VK_LAYER_theirs", 1);
    auto given = TapFolder().environment();
    const bool is_kept = given["VK_LAYER_PATH"] == given["ISOTACH_TAP"] + ":/their layers" &&
                         given["VK_INSTANCE_LAYERS"] == "VK_LAYER_ISOTACH_tap:VK_LAYER_theirs";
    std::_Exit(is_kept ? 0 : 1);
  };
  EXPECT_EXIT(check(), testing::ExitedWithCode(0), "");
}

void start_tap() {
  static const TapFolder folder;
  static const auto variables = folder.environment();
  for (const auto& [name, value] : variables) ::setenv(name.c_str(), value.c_str(), 1);
}

// NOLINTEND(concurrency-mt-unsafe)

// Line 1. `x` holds 0 to 63.
constexpr std::string_view bindings =
    "@group(0) @binding(0) var<storage> x: array<u32>; "
    "@group(0) @binding(1) var<storage, read_write> y: array<u32>; ";
constexpr std::string_view entry =
    "@compute @workgroup_size(64) fn main(@builtin(local_invocation_index) t: u32)";

// No index can be proved in range, and no loop finite.
constexpr std::string_view everything = R"(
struct Cells { mass: array<u32, 64> }
var<workgroup> cells: Cells;
fn pick(table: ptr<function, array<u32, 8>>, i: i32) -> u32 { return (*table)[i]; }
ENTRY {
  var own: array<u32, 8>;
  for (var i = 0u; i < x[8]; i += x[1]) { own[i] = t * i; }
  cells.mass[x[t]] = pick(&own, i32(x[t % 8u]));
  workgroupBarrier();
  var sum = vec4u(1, 2, 3, 4)[x[t % 4u]];
  while (sum < 1000u) {
    sum += cells.mass[x[63u - t]] + 100u;
    if (sum == 101u) { y[t] = 7u; return; }
  }
  y[t] = sum;
})";

std::size_t count_of(const Assembly& assembly, std::string_view name) {
  return narrow<std::size_t>(std::ranges::count_if(assembly.statements, [&](const Statement& s) {
    return s.op == name || (s.op == "OpExtInst" && s.operands[2] == name);
  }));
}

/// naga gives every array a stride, which the validator allows only in buffers.
std::optional<std::string> fault_in(Assembly assembly) {
  std::erase_if(assembly.statements, [all = assembly.statements](const Statement& s) {
    return (s.op == "OpDecorate" || s.op == "OpMemberDecorate") &&
           std::ranges::any_of(all, [&](const Statement& type) {
             const auto is_array = [&](const Statement& part) {
               return part.op == "OpTypeArray" &&
                      (&part == &type || std::ranges::count(type.operands, part.result) != 0);
             };
             return type.result == s.operands[0] && std::ranges::any_of(all, is_array);
           });
  });
  return vulkan::check_spirv(assembly.assemble(), vulkan::BlockLayout::standard);
}

class Wgsl : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    try {
      start_tap();
      find_adapter(GetParam());
    } catch (const Error& error) {
      SKIP_FOR_WANT_OF_SOFTWARE(error.what());
    }
  }

  static bool is_dawn() { return GetParam() == "dawn"; }

  void study(const tuning::Task& task) {
    experiments_.reset();
    rig_ = std::make_unique<Rig>(task);
    experiments_ = std::make_unique<WgslExperiments>(*rig_);
  }

  void study(std::string_view kernel, const std::vector<std::string>& more_arguments = {},
             const std::string& entry_name = "") {
    std::string text = fmt::format("{}{}", bindings, kernel);
    text.replace(text.find("ENTRY"), 5, entry);
    const auto path = folder_.path() / "k.wgsl";
    OutputFile file(path);
    file.write(text);
    file.commit();
    user::Launch launch{.groups = {"1"}, .arguments = {"x=u32[64]:iota", "y=u32[64]:out"}};
    launch.arguments.insert(launch.arguments.end(), more_arguments.begin(), more_arguments.end());
    study({GetParam(), tuning::KernelTask{.kernel = {path, entry_name}, .launch = launch}});
  }

  Context& context() const { return rig_->context(); }
  WgslExperiments& experiments() const { return *experiments_; }
  Prospect assess(Change change) const { return experiments_->assess(change); }

  Module module() const {
    return *std::get<std::shared_ptr<const Module>>(rig_->specimen().plan().steps[0].work);
  }

  CheckedCode checked() const {
    Module twin = module();
    const TaggedSource tagged = tag_source(twin);
    twin.code = tagged.code;
    return find_checks(Assembly(capture_spirv(context(), twin)), tagged.sites);
  }

  /// What is wrong with the result under `changes`.
  std::optional<std::string> fault_under(const Changes& changes) const {
    const Prepared prepared = experiments_->prepare(changes);
    return prepared.fixture->verify(*prepared.executable);
  }

  /// The SPIR-V that the driver is given under `changes`, which must keep the result.
  Assembly given_under(const Changes& changes) const {
    EXPECT_EQ(fault_under(changes), std::nullopt);
    Prepared prepared;
    return Assembly(capture_during([&] { prepared = experiments_->prepare(changes); }));
  }

  void expect_nothing_to_remove(Change change) const {
    const Prospect prospect = assess(change);
    EXPECT_FALSE(prospect.is_open) << name_of(change);
    EXPECT_EQ(prospect.text, "");
  }

 private:
  TemporaryFolder folder_;
  std::unique_ptr<Rig> rig_;
  std::unique_ptr<WgslExperiments> experiments_;
};

INSTANTIATE_TEST_SUITE_P(, Wgsl, testing::Values("webgpu", "dawn"),
                         [](const auto& test) { return test.param; });

TEST_P(Wgsl, EachRewriteIsValidAndTheTwinHasTheRealChecks) {
  study(everything);
  const Assembly real(capture_spirv(context(), module()));
  const auto [twin, clamps, counters] = checked();
  EXPECT_EQ(clamps.size(), count_of(real, "UMin"));
  EXPECT_EQ(counters.size(), count_of(real, "OpAll"));
  for (const char* op : {"OpIAdd", "OpISub", "OpAccessChain", "OpLoopMerge"})
    EXPECT_EQ(count_of(twin, op), count_of(real, op)) << op;

  EXPECT_EQ(fault_in(without_counters(twin, counters)), std::nullopt);
  EXPECT_EQ(fault_in(without_clamps(twin, clamps)), std::nullopt);
  Assembly probe = twin;
  std::map<std::string, Alarm> alarms;
  for (const std::string& id : add_idle_clamps(probe)) alarms[id] = {};
  EXPECT_EQ(alarms.size(), 8);  // the subscripts of x and y
  for (const Clamp& clamp : clamps) alarms[clamp.id] = {1, 5};
  watch_clamps(probe, alarms, probe.add_tally(1, 0, 2));
  EXPECT_EQ(fault_in(probe), std::nullopt);
}

TEST_P(Wgsl, ChangesCombineAndKeepTheResult) {
  study(everything);
  const Assembly uncounted = given_under({Change::loop_counters});
  EXPECT_EQ(count_of(uncounted, "OpAll"), 0);
  EXPECT_GE(count_of(uncounted, "UMin"), 5);
  const Assembly unclamped = given_under({Change::index_clamps});
  EXPECT_GE(count_of(unclamped, "OpAll"), 2);
  EXPECT_EQ(count_of(unclamped, "UMin"), 0);
  const Assembly bare = given_under(
      {Change::loop_counters, Change::index_clamps, Change::workgroup_zeroing, Change::spirv_opt});
  for (const char* op : {"OpAll", "UMin", "OpFunctionCall"}) EXPECT_EQ(count_of(bare, op), 0) << op;
  EXPECT_EQ(count_of(bare, "OpLoopMerge"), 2);
}

TEST_P(Wgsl, AdviceIsInTermsOfTheSource) {
  study(everything);
  for (const Change change :
       {Change::loop_counters, Change::index_clamps, Change::workgroup_zeroing, Change::spirv_opt})
    EXPECT_TRUE(assess(change).is_open) << assess(change).text;
  EXPECT_THAT(assess(Change::loop_counters).text,
              AllOf(HasSubstr(is_dawn() ? "2 loops" : "3 loops"),
                    HasSubstr(is_dawn() ? "k.wgsl:7, 11)" : "k.wgsl:7, 11, and 1 in the zeroing")));
  EXPECT_THAT(assess(Change::index_clamps).text,
              AllOf(StartsWith(is_dawn() ? "Tint" : "naga"), HasSubstr("1 into 'own'"),
                    HasSubstr("1 into 'table'"),
                    HasSubstr(is_dawn() ? "2 into 'cells.mass'" : "3 into 'cells.mass'")));
  EXPECT_THAT(assess(Change::workgroup_zeroing).text,
              AllOf(HasSubstr("256 bytes"), HasSubstr("'cells'")));
}

TEST_P(Wgsl, TheAuthorsMinAndClampSurvive) {
  study(R"(ENTRY {
    var a = array(10u, 11u, 12u, 13u, 14u, 15u, 16u, 17u);
    a[x[t % 8u]] += t;
    y[t] = a[min(x[t], 7u)] + a[clamp(x[t], 0u, 7u)] + x[min(2u * t, arrayLength(&x) - 1u)];
  })");
  const Prospect prospect = assess(Change::index_clamps);
  ASSERT_TRUE(prospect.is_open) << prospect.text;
  EXPECT_EQ(fault_under({Change::index_clamps}), std::nullopt);
  const CheckedCode code = checked();
  const Assembly stripped = without_clamps(code.assembly, code.clamps);
  EXPECT_EQ(count_of(stripped, "UMin") + count_of(stripped, "UClamp"), 3);
}

TEST_P(Wgsl, TheAuthorsOwnCounterSurvives) {
  study(R"(ENTRY {
    var left = vec2u(0, t);
    var sum = 0u;
    loop {
      if (all(vec2u(0) == left)) { break; }
      left -= vec2u(select(0u, 1u, left.y == 0u), 1u);
      sum += x[3];
      if (sum > 1000u) { break; }
    }
    y[t] = sum;
  })");
  EXPECT_THAT(assess(Change::loop_counters).text, HasSubstr("1 loop ("));
  EXPECT_EQ(count_of(given_under({Change::loop_counters}), "OpAll"), 1);
}

TEST_P(Wgsl, AClampThatFiresIsNamedAndKept) {
  study(R"(
    var<private> table: array<u32, 8>;
    fn look_up(i: i32) -> u32 { return table[i]; }
    ENTRY {
      var sound: array<u32, 64>;
      sound[x[t]] = t;
      y[t] = sound[x[5]];
      if (t != 40u) { return; }
      y[t] = look_up(i32(x[0]) - 1);
    })");
  const Prospect prospect = assess(Change::index_clamps);
  EXPECT_FALSE(prospect.is_open);
  EXPECT_THAT(prospect.text,
              AllOf(HasSubstr("'table'"), HasSubstr("k.wgsl:3)"), Not(HasSubstr("sound"))));
}

TEST_P(Wgsl, WhatIsLeftToTheHardwareStaysProtected) {
  study("ENTRY { var a: array<u32, 64>; a[x[t]] = t; y[t] = a[x[9]] + x[t + 64u]; }");
  const Prospect prospect = assess(Change::index_clamps);
  if (prospect.is_open) {
    const Prepared prepared = experiments().prepare({Change::index_clamps});
    EXPECT_EQ(&prepared.fixture->context(), &context());  // not one with robustness turned off
    EXPECT_EQ(prepared.fixture->verify(*prepared.executable), std::nullopt);
  } else {  // a device that cannot check, so that the compiler has clamped
    EXPECT_THAT(prospect.text, HasSubstr("'x'"));
  }
}

TEST_P(Wgsl, OnlyDawnRemovesClampsByAToggle) {
  study("ENTRY { var a: array<u32, 64>; a[x[t]] = t; y[t] = a[x[9]]; }");
  const Prepared prepared = experiments().prepare({Change::index_clamps});
  EXPECT_EQ(&prepared.fixture->context() != &context(), is_dawn());
  EXPECT_EQ(count_of(given_under({Change::index_clamps, Change::spirv_opt}), "UMin"), 0);
}

TEST_P(Wgsl, RelyingOnZeroedMemoryShows) {
  study(R"(
    var<workgroup> sums: array<u32, 64>;
    ENTRY { sums[t] += x[t] + 1u; workgroupBarrier(); y[t] = sums[63u - t]; })");
  ASSERT_TRUE(assess(Change::workgroup_zeroing).is_open);
  const Prepared prepared = experiments().prepare({Change::workgroup_zeroing});
  bool is_caught = false;  // a run finds what an earlier one left, if it lands in the same place
  for (int run = 0; run < 200 && !is_caught; ++run)
    is_caught = prepared.fixture->verify(*prepared.executable).has_value();
  EXPECT_TRUE(is_caught || !context().info().software);
}

TEST_P(Wgsl, OtherEntryPointsDoNotCount) {
  study(R"(
    var<workgroup> tile: array<u32, 64>;
    fn helper() { while (tile[x[0]] < x[9]) { tile[x[0]] += 2u; } }
    @compute @workgroup_size(1) fn other() { helper(); y[0] = tile[0]; }
    ENTRY { y[t] = x[t]; })",
        {}, "main");
  expect_nothing_to_remove(Change::loop_counters);
  expect_nothing_to_remove(Change::workgroup_zeroing);
  EXPECT_THAT(assess(Change::index_clamps).text, Not(HasSubstr("tile")));
  EXPECT_EQ(fault_under({Change::spirv_opt}), std::nullopt);
}

TEST_P(Wgsl, WithNoBindGroupLeftTheClampsStay) {
  // WebGPU promises 4 groups, and wgpu offers 8.
  study(fmt::format("@group({}) @binding(0) var<uniform> n: u32;"
                    "ENTRY {{ var a: array<u32, 64>; a[x[t]] = t; y[t] = a[n]; }}",
                    is_dawn() ? 3 : 7),
        {"n=u32:3"});
  const Prospect prospect = assess(Change::index_clamps);
  EXPECT_FALSE(prospect.is_open);
  EXPECT_THAT(prospect.text, AllOf(HasSubstr("k.wgsl"), HasSubstr("leave the last bind group")));
}

TEST_P(Wgsl, OurOwnKernelsTakeEveryOpenChange) {
  for (const tuning::Task& task :
       {tuning::Task{GetParam(), tuning::GemmTask{DType::f32, {33, 20, 17}}},
        tuning::Task{GetParam(), tuning::StreamTask{DType::f32, StreamOp::dot, 100'000}}}) {
    study(task);
    Changes open{Change::spirv_opt};
    for (const Change change :
         {Change::loop_counters, Change::index_clamps, Change::workgroup_zeroing}) {
      const Prospect prospect = assess(change);
      EXPECT_EQ(prospect.is_open, !prospect.text.empty()) << prospect.text;
      if (prospect.is_open) open.insert(change);
    }
    EXPECT_EQ(fault_under(open), std::nullopt);
  }
}

TEST_P(Wgsl, CausesAreReadThroughWhatTheCompilerAdded) {
  const auto inspect = [&](std::string_view kernel) {
    study(kernel);
    const Module used = module();
    return inspect_spirv({capture_spirv(context(), used), used.entry, "k.wgsl", used.code}, "");
  };
  const Inspection planted = inspect(R"(const BINS = 40;
      ENTRY {
        var bins: array<u32, BINS>;
        for (var j = 0; j < 4; j++) { bins[x[4 * i32(t / 4) + j] % BINS]++; }
        y[t] = bins[3];
      })");
  ASSERT_EQ(planted.causes.size(), 2);
  EXPECT_THAT(planted.causes[0].advice, AllOf(HasSubstr("'bins' (160 bytes"), HasSubstr("loaded")));
  EXPECT_THAT(planted.causes[1].advice, AllOf(HasSubstr("'x'"), HasSubstr("vec4<u32>")));

  const Inspection clean = inspect(R"(ENTRY {
        var window: array<u32, 32>;
        for (var j = 0u; j < 32 && t + j < 64; j++) { window[j] = x[t + j]; }
        y[t] = window[0] + window[31];
      })");
  ASSERT_EQ(clean.local_arrays.size(), 1);
  EXPECT_EQ(clean.local_arrays[0].name, "window");
  EXPECT_EQ(clean.loops.size(), 1);
  EXPECT_TRUE(clean.causes.empty());
}

TEST_P(Wgsl, ASubstitutionThatDoesNotHappenIsAnError) {
  study("ENTRY { y[t] = x[t]; }");
  const Spirv stranger = capture_spirv(context(), module());
  study("ENTRY { y[t] = x[t] + 1u; }");
  const auto load = [&] { capture_spirv(context(), module()); };
  EXPECT_TRUE(test::fails_with([&] { substitute_during(load, stranger, stranger); },
                               ErrorKind::unsupported, {"was not replaced"}));
}

}  // namespace
}  // namespace isotach::explain
