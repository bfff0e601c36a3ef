#include "explain/rig.hpp"

#include <fmt/format.h>

#include "backends/registry.hpp"

namespace isotach::explain {

Rig::Rig(const tuning::Task& task)
    : context_(open_device(task.device)), specimen_(task, context_->target()) {
  unchanged_.executable = context_->load(specimen_.plan());
  unchanged_.fixture = specimen_.make_fixture(context_);
  if (const auto fault = unchanged_.fixture->verify(*unchanged_.executable)) {
    throw Error(ErrorKind::invalid_argument,
                fmt::format("'{}' is wrong: {}", specimen_.title(), *fault), "mend it first");
  }
  if (auto* operands = dynamic_cast<UserFixture*>(unchanged_.fixture.get()))
    operands->adopt_result();
}

std::shared_ptr<Fixture> Rig::fixture_on(const std::shared_ptr<Context>& context) const {
  std::shared_ptr<Fixture> fixture = specimen_.make_fixture(context);
  if (auto* operands = dynamic_cast<UserFixture*>(fixture.get())) {
    // Another experiment may have been the last to run.
    unchanged_.fixture->verify(*unchanged_.executable);
    operands->expect_results_of(dynamic_cast<const UserFixture&>(*unchanged_.fixture));
  }
  return fixture;
}

}  // namespace isotach::explain
