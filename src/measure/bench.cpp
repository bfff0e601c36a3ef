#include "measure/bench.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "backends/registry.hpp"
#include "kernels/choose.hpp"
#include "measure/baselines.hpp"
#include "measure/gemm_fixture.hpp"
#include "measure/launch_fixture.hpp"
#include "measure/stream_fixture.hpp"

namespace isotach {
namespace {

/// Makes one T for each device, the first time that it is asked for.
template <class T, class... Arguments>
auto one_per_device(Arguments... arguments) {
  return [=, made = std::map<const Context*, std::shared_ptr<T>>()](
             const std::shared_ptr<Context>& context) mutable {
    std::shared_ptr<T>& found = made[context.get()];
    if (!found) found = std::make_shared<T>(context, arguments...);
    return found;
  };
}

// The fixture comes before the plan: it refuses a size that is too large to be worth planning.
template <class Problem>
void load(Entrant& entrant, const Choice<Problem>& choice, const Problem& problem,
          const std::function<std::shared_ptr<Fixture>()>& make_fixture) {
  entrant.result.variant = choice.variant->name();
  entrant.result.config = choice.config;
  entrant.fixture = make_fixture();
  Context& context = entrant.fixture->context();
  entrant.executable = context.load(choice.build(context.target(), problem));
}

bool has_any_ready(const std::vector<Entrant>& entrants) {
  return std::ranges::any_of(
      entrants, [](const Entrant& entrant) { return entrant.result.status == Status::ok; });
}

}  // namespace

Bench::Bench(Hardware hardware, BenchSettings settings)
    : hardware_(std::move(hardware)), settings_(std::move(settings)) {
  if (hardware_.reference.software) sampling_.budget_seconds = 0.3;
}

Entrant Bench::enter(const Workload& workload, const DeviceInfo& device, bool is_required,
                     const Prepare& prepare) {
  Entrant entrant{{workload, device.id}};
  try {
    std::shared_ptr<Context>& context = open_[device.id];
    if (!context) context = open_device(device.id);
    prepare(entrant, context);
  } catch (const Error& error) {
    const bool cannot =
        error.kind() == ErrorKind::unsupported || error.kind() == ErrorKind::invalid_argument;
    if (cannot && is_required) throw;
    entrant.result.status = cannot ? Status::skipped : Status::failed;
    entrant.result.note = error.what();
  }
  return entrant;
}

std::vector<Entrant> Bench::enter_all(const Workload& workload, const Prepare& prepare) {
  settings_.on_start(workload.title());
  std::vector<Entrant> entrants(hardware_.devices.size());
  std::ranges::transform(hardware_.devices, entrants.begin(), [&](const DeviceInfo& device) {
    return enter(workload, device, settings_.devices_are_named, prepare);
  });
  return entrants;
}

std::vector<Result> Bench::gemm(DType type, const GemmShape& shape) {
  const GemmProblem problem = packed_problem(type, shape);
  const Workload workload = gemm_workload(type, shape);
  auto fixture_on = one_per_device<GemmFixture>(problem, settings_.seed);
  std::vector<Entrant> entrants = enter_all(workload, [&](Entrant& entrant, const auto& context) {
    load(entrant, kernels::choose_kernel(context->target(), problem, settings_.preference), problem,
         [&] { return fixture_on(context); });
  });

  if (!has_any_ready(entrants) || !(hardware_.is_cuda() || hardware_.is_cpu())) {
    for (Entrant& entrant : entrants)
      entrant.result.baseline_note = "there is no vendor's BLAS to run on this device";
    return hold_contest(std::move(entrants), nullptr, sampling_);
  }
  const GemmVariant& vendor = hardware_.is_cpu() ? baselines::openblas() : baselines::cublas();
  Entrant baseline =
      enter(workload, hardware_.reference, false, [&](Entrant& entrant, const auto& context) {
        load(entrant, {&vendor}, problem, [&] { return fixture_on(context); });
      });
  return hold_contest(std::move(entrants), &baseline, sampling_);
}

std::vector<Result> Bench::stream(DType type, u64 size) {
  auto arrays_on = one_per_device<StreamArrays>(type, size, settings_.seed);
  const StreamProblem copy{type, StreamOp::copy, size};
  std::optional<Entrant> baseline;
  std::vector<Result> results;
  for (const StreamOpTraits& traits : stream_ops) {
    const StreamProblem problem{type, traits.op, size};
    std::vector<Entrant> entrants =
        enter_all(stream_workload(problem), [&](Entrant& entrant, const auto& context) {
          load(entrant, kernels::choose_kernel(context->target(), problem, settings_.preference),
               problem,
               [&] { return std::make_shared<StreamFixture>(arrays_on(context), problem.op); });
        });
    if (!baseline && has_any_ready(entrants)) {
      baseline = enter(stream_workload(copy), hardware_.reference, false,
                       [&](Entrant& entrant, const auto& context) {
                         load(entrant, {&baselines::driver_copy()}, copy, [&] {
                           return std::make_shared<StreamFixture>(arrays_on(context), copy.op);
                         });
                       });
    }
    std::ranges::move(hold_contest(std::move(entrants), baseline ? &*baseline : nullptr, sampling_),
                      std::back_inserter(results));
  }
  return results;
}

std::vector<Result> Bench::launch() {
  std::vector<Entrant> entrants;
  for (Entrant& entrant : enter_all({.name = "launch", .amount = 1, .unit = "launch/s"},
                                    [](Entrant& entered, const auto& context) {
                                      entered.fixture = std::make_shared<LaunchFixture>(context);
                                      entered.executable =
                                          context->load(LaunchFixture::plan(context->target()));
                                    })) {
    for (const Timing timing : {Timing::host_waited, Timing::host_batched}) {
      entrant.timing = timing;
      entrant.result.variant = timing == Timing::host_waited ? "waited" : "batched";
      entrants.push_back(entrant);
    }
  }
  return hold_contest(std::move(entrants), nullptr, sampling_);
}

}  // namespace isotach
