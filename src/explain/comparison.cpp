#include "explain/comparison.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "backends/registry.hpp"
#include "base/system.hpp"
#include "measure/verdict.hpp"

namespace isotach::explain {
namespace {

/// A contestant that has compiled and has its operands.
struct Runner {
  const Contestant* contestant;
  Standing* standing;
  Specimen specimen;
  std::shared_ptr<UserFixture> fixture;
  std::shared_ptr<const Executable> executable;

  const Result& result() const { return standing->result; }
  const std::vector<std::string>& arguments() const {
    return std::get<tuning::KernelTask>(contestant->task.work).launch.arguments;
  }
  double waited_seconds() const { return result().seconds() + standing->overheads.launch_seconds; }
};

/// Kernels of one device share their operands, so that where those lie in memory favours neither.
Runner get_ready(const Contestant& contestant, Standing& standing,
                 std::span<const Runner> earlier) {
  const std::shared_ptr<Context> context = open_device(contestant.task.device);
  standing.device = context->info();
  Runner runner{&contestant, &standing, {contestant.task, context->target()}, nullptr, nullptr};
  standing.result.device = context->info().id;

  const double start = host_seconds();
  runner.executable = context->load(runner.specimen.plan());
  standing.overheads.compile_seconds = host_seconds() - start;

  const auto twin = std::ranges::find_if(earlier, [&](const Runner& other) {
    return &other.fixture->context() == context.get() && other.arguments() == runner.arguments();
  });
  runner.fixture =
      twin != earlier.end()
          ? twin->fixture
          : std::static_pointer_cast<UserFixture>(runner.specimen.make_fixture(context));
  return runner;
}

void fail(Standing& standing, const Error& error) {
  standing.error = error;
  standing.result.status = Status::failed;
  standing.result.note = error.what();
}

bool is_slower(const Result& result, const Result& rival) {
  return verdict_of(paired_ratio(rival.samples, result.samples)) == SpeedVerdict::slower;
}

/// A wait costs two kernels of one device the same, and so cannot set them apart.
bool waits_longer(const Runner& runner, const Runner& rival) {
  const double extra =
      runner.standing->overheads.launch_seconds - rival.standing->overheads.launch_seconds;
  return runner.result().device != rival.result().device &&
         std::min(extra, runner.waited_seconds() - rival.waited_seconds()) >
             0.1 * rival.waited_seconds();
}

class Comparer {
 public:
  Comparer(const std::vector<Contestant>& contestants,
           const std::function<void(const std::string&)>& on_step)
      : on_step_(on_step) {
    comparison_.standings.reserve(contestants.size());  // runners point into it
    for (const Contestant& contestant : contestants) {
      on_step_("compiling " + contestant.title);
      Standing& standing = comparison_.standings.emplace_back(
          Standing{{.workload = {.name = "kernel", .amount = 1, .unit = "launch/s"},
                    .device = contestant.task.device,
                    .variant = contestant.title}});
      try {
        runners_.push_back(get_ready(contestant, standing, runners_));
      } catch (const Error& error) {
        fail(standing, error);
      }
    }
  }

  Comparison run() && {
    on_step_("verifying");
    verify();
    compare_devices();
    on_step_("measuring");
    time();
    for (const Runner& runner : runners_) study(runner);
    keep_distinctive_causes();
    return std::move(comparison_);
  }

 private:
  void drop_runners_that_failed() {
    std::erase_if(runners_, [](const Runner& r) { return r.result().status == Status::failed; });
  }

  /// The first kernel that runs without fault gives the results that all the others must.
  void verify() {
    const Runner* reference = nullptr;
    for (const Runner& runner : runners_) {
      try {
        if (const auto fault = runner.fixture->verify(*runner.executable)) {
          runner.standing->result.status = Status::wrong;
          runner.standing->result.note =
              reference == nullptr
                  ? *fault
                  : fmt::format("{} (by '{}')", *fault, reference->contestant->title);
        } else if (reference == nullptr) {
          reference = &runner;
          adopt(runner);
        }
      } catch (const Error& error) {
        fail(*runner.standing, error);
      }
    }
    drop_runners_that_failed();
    if (runners_.size() < 2) return;
    comparison_.outputs_agree = std::ranges::all_of(
        runners_, [](const Runner& runner) { return runner.result().status == Status::ok; });
  }

  void adopt(const Runner& reference) {
    for (const Runner& runner : runners_) runner.fixture->expect_results_of(*reference.fixture);
    const std::vector<ArrayOutcome> arrays = reference.fixture->outcomes();
    for (const ArrayOutcome& array : arrays) {
      if (array.unwritten == 0) continue;
      comparison_.notes.push_back(
          fmt::format("'{}' never writes {} of the {} elements of {}; check its launch",
                      reference.contestant->title, array.unwritten, array.elements, array.name));
    }
    if (std::ranges::none_of(arrays, &ArrayOutcome::is_changed)) {
      comparison_.notes.push_back(fmt::format(
          "'{}' changes no array, so agreeing with it shows nothing; check its arguments",
          reference.contestant->title));
    }
  }

  void compare_devices() {
    if (runners_.size() < 2) return;
    const DeviceInfo& first = runners_.front().fixture->context().info();
    bool is_same = true;
    for (const Runner& runner : runners_) {
      const DeviceInfo& device = runner.fixture->context().info();
      if (device.id == first.id) continue;
      if (device.uuid.empty() || first.uuid.empty()) return;
      is_same = is_same && device.uuid == first.uuid;
    }
    comparison_.is_same_gpu = is_same;
  }

  void time() {
    std::vector<Entrant> entrants;
    for (const Runner& runner : runners_) {
      entrants.push_back(
          {.result = runner.result(), .fixture = runner.fixture, .executable = runner.executable});
    }
    const std::vector<Result> results = hold_contest(std::move(entrants), nullptr, {});
    const auto first = std::ranges::find(results, Status::ok, &Result::status);
    for (std::size_t i = 0; i < results.size(); ++i) {
      Standing& standing = *runners_[i].standing;
      standing.result = results[i];
      if (results[i].status != Status::ok) continue;
      if (&results[i] != &*first) {
        standing.result.baseline = {first->variant, first->device, first->rate(),
                                    paired_ratio(first->samples, results[i].samples)};
      }
      standing.overheads.launch_seconds = time_launch(runners_[i].fixture->context());
      standing.overheads.transfer_seconds = time_transfer(*runners_[i].fixture);
    }
    drop_runners_that_failed();
  }

  /// The kernel that `runner` loses to, in its own time or else once both are waited for.
  const Runner* rival_of(const Runner& runner) const {
    if (runner.result().status != Status::ok) return nullptr;
    std::vector<const Runner*> timed;
    for (const Runner& other : runners_) {
      if (other.result().status == Status::ok) timed.push_back(&other);
    }
    const Runner* fastest =
        std::ranges::min(timed, {}, [](const Runner* r) { return r->result().seconds(); });
    if (is_slower(runner.result(), fastest->result())) return fastest;
    const Runner* promptest = std::ranges::min(timed, {}, &Runner::waited_seconds);
    return waits_longer(runner, *promptest) ? promptest : nullptr;
  }

  void study(const Runner& runner) {
    on_step_("studying " + runner.contestant->title);
    const Runner* rival = rival_of(runner);
    WorkerLab lab(runner.contestant->task,
                  rival != nullptr ? std::optional(rival->contestant->task) : std::nullopt);
    Study& study = runner.standing->study.emplace(
        study_code(runner.specimen, &runner.fixture->context().info(), lab));
    if (rival == nullptr) return;

    runner.standing->rival = narrow<std::size_t>(rival->standing - comparison_.standings.data());
    Changes suspects = is_slower(runner.result(), rival->result()) ? study.suspects : Changes{};
    if (waits_longer(runner, *rival)) suspects.insert(Change::dispatch_wait);
    lab.allow_for(runner.result().seconds());
    study.findings = find_causes(lab, {suspects, true});
  }

  /// What a listing shows explains a gap only if there is one, and the rival's does not show it
  /// too.
  void keep_distinctive_causes() {
    const std::vector<Standing> before = comparison_.standings;
    for (Standing& standing : comparison_.standings) {
      if (!standing.study) continue;
      std::erase_if(standing.study->inspection.causes, [&](const Cause& cause) {
        if (!standing.rival) return true;
        const Standing& rival = before[*standing.rival];
        return !is_slower(standing.result, rival.result) ||
               std::ranges::count(rival.study.value().inspection.causes, cause.name,
                                  &Cause::name) != 0;
      });
    }
  }

  const std::function<void(const std::string&)>& on_step_;
  Comparison comparison_;
  std::vector<Runner> runners_;
};

}  // namespace

Comparison compare(const std::vector<Contestant>& contestants,
                   const std::function<void(const std::string&)>& on_step) {
  return Comparer(contestants, on_step).run();
}

}  // namespace isotach::explain
