// A user's kernel as a thing to tune.

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "backends/registry.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "tune/subject.hpp"
#include "user/launch_geometry.hpp"
#include "user/variant.hpp"

namespace isotach::tuning {
namespace {

expr::Names constants_of(const KernelTask& task) {
  expr::Names constants;
  for (const auto& [name, text] : task.launch.defines) {
    if (std::ranges::count(task.parameters, name, &expr::Parameter::name) != 0) {
      throw Error(ErrorKind::invalid_argument,
                  fmt::format("{} is both a parameter and a define", name), "leave one out");
    }
    constants[name] = expr::parse_word(user::with_size_spelled_out(text));
  }
  return constants;
}

/// Runs a plan whose results are to count as right, and has `fixture` adopt them.
void adopt(UserFixture& fixture, Plan plan) {
  if (const auto fault = fixture.verify(*fixture.context().load(std::move(plan)))) {
    throw Error(ErrorKind::invalid_argument, *fault,
                "mend it, or take the right results from elsewhere");
  }
  if (std::ranges::none_of(fixture.outcomes(),
                           [](const auto& array) { return array.is_changed; })) {
    throw Error(ErrorKind::invalid_argument,
                "it changes no array, so a candidate that did nothing would pass",
                "check its launch and its arguments");
  }
  fixture.adopt_result();
}

class UserSubject final : public Subject {
 public:
  UserSubject(KernelTask task, Target target)
      : task_(std::move(task)),
        target_(std::move(target)),
        variant_(task_.kernel, task_.parameters),
        written_(task_.parameters, task_.conditions, constants_of(task_)),
        space_(task_.parameters, task_.conditions, constants_of(task_),
               [this](const Point& point) { return !why_not(point); }),
        standard_(find_standard()) {}

  std::string title() const override { return std::string(variant_.name()); }
  const SearchSpace& space() const override { return space_; }
  Point standard() const override { return standard_; }
  Plan build(const Point& point) const override {
    return variant_.build(target_, {task_.launch}, config_at(point));
  }

  std::shared_ptr<Fixture> make_fixture(const std::shared_ptr<Context>& context) const override {
    auto fixture = std::make_shared<UserFixture>(context, task_.launch, task_.tolerance);
    try {
      if (task_.reference) {
        expect_reference(*fixture, *task_.reference);
      } else if (task_.expected.empty()) {
        adopt(*fixture, build(standard_));
      }
    } catch (const Error& error) {
      const std::string source =
          task_.reference ? fmt::format("the reference '{}'", task_.reference->file.string())
                          : fmt::format("the first configuration, {}, is the reference, and",
                                        describe(task_.parameters, standard_));
      throw Error(error.kind(), fmt::format("{} failed: {}", source, error.problem()),
                  error.remedy());
    }
    for (const auto& [name, file] : task_.expected) fixture->expect(name, file);
    return fixture;
  }

 private:
  Config config_at(const Point& point) const {
    Config config;
    for (std::size_t i = 0; i < point.size(); ++i)
      config[task_.parameters[i].name] = narrow<int>(point[i]);
    return config;
  }

  /// Why a point cannot be launched. Its launch may not even evaluate, as `n // block` with a 0.
  std::optional<std::string> why_not(const Point& point) const {
    try {
      return variant_.check(target_, {task_.launch}, config_at(point));
    } catch (const Error& error) {
      return std::string(error.problem());
    }
  }

  Point find_standard() const {
    Point point;
    for (const auto& [name, values] : task_.parameters) {
      const auto wanted = task_.defaults.find(name);
      const auto found =
          wanted == task_.defaults.end() ? values.end() : std::ranges::find(values, wanted->second);
      if (found != values.end()) point.push_back(narrow<std::uint32_t>(found - values.begin()));
    }
    if (point.size() == task_.parameters.size() && space_.contains(point)) return point;

    const Point first = written_.first();
    const std::optional<std::string> reason = why_not(first);
    try {
      return reason ? space_.first() : first;
    } catch (const Error&) {
      throw Error(ErrorKind::invalid_argument,
                  fmt::format("no configuration can be launched on {}. With {}: {}", target_.name,
                              describe(task_.parameters, first), reason.value_or("")),
                  "change the launch or the parameters' values");
    }
  }

  // It may be in another language, and so on another device: its results come by way of files.
  void expect_reference(UserFixture& fixture, const user::KernelName& kernel) const {
    const std::string own = user::device_for(kernel, "");
    const bool can_share =
        kernel.device.empty() && split(own, ':').front() == split(target_.name, ':').front();
    const std::shared_ptr<Context> context = open_device(can_share ? target_.name : own);
    UserFixture reference(context, task_.reference_launch, task_.tolerance);
    const Plan plan = user::UserKernel(kernel, task_.parameters)
                          .build(context->target(), {task_.reference_launch}, config_at(standard_));
    adopt(reference, plan);
    // With the same arguments, what it left alone a candidate must leave alone too.
    const bool has_same_arrays = task_.reference_launch.arguments == task_.launch.arguments;
    const TemporaryFolder folder;
    for (const ArrayOutcome& array : reference.outcomes()) {
      const bool matters = has_same_arrays || array.is_output || array.is_changed;
      if (!matters || task_.expected.contains(array.name)) continue;
      reference.save(array.name, folder.path() / "right.npy");
      fixture.expect(array.name, folder.path() / "right.npy");
    }
  }

  KernelTask task_;
  Target target_;
  user::UserKernel variant_;
  SearchSpace written_;  ///< As the user wrote it, whatever the device.
  SearchSpace space_;
  Point standard_;
};

}  // namespace

std::unique_ptr<Subject> kernel_subject(const KernelTask& task, const Target& target) {
  return std::make_unique<UserSubject>(task, target);
}

}  // namespace isotach::tuning
