#include "measure/bench.hpp"

#include <algorithm>
#include <iterator>
#include <set>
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

bool is_users_fault(ErrorKind kind) {
  return kind != ErrorKind::device && kind != ErrorKind::out_of_memory &&
         kind != ErrorKind::internal;
}

std::vector<Preference> rungs_for(const Preference& preference) {
  if (!preference.variant.empty()) return {preference};
  std::vector<Preference> rungs;
  for (const GemmVariant* rung : kernels::ladder_rungs())
    rungs.push_back({std::string(rung->name())});
  rungs.push_back({std::string(kernels::tuned_variant), preference.config});
  return rungs;
}

[[noreturn]] void refuse_ladder(Entrant& /*entrant*/, const std::shared_ptr<Context>& /*cpu*/) {
  throw Error(ErrorKind::unsupported, "the ladder's rungs are GPU kernels, which cpu cannot run",
              "use another device, or bench gemm");
}

/// Moves each row after the first `fixed` to just before the first faster row of its device. One
/// with no speed goes after them all.
std::vector<Result> placed_by_speed(std::vector<Result> rows, std::size_t fixed) {
  for (auto row = rows.begin() + narrow<std::ptrdiff_t>(fixed); row != rows.end(); ++row) {
    const auto first = std::ranges::find(rows.begin(), row, row->device, &Result::device);
    const auto place = std::find_if(first, row, [&](const Result& other) {
      return other.device != row->device ||
             (other.status == Status::ok && row->status == Status::ok &&
              other.seconds() < row->seconds());
    });
    std::rotate(place, row, row + 1);
  }
  return rows;
}

/// A step for each different kernel that these need, of those that the device has room for.
std::vector<Step> distinct_kernels(const Context& context, DType type,
                                   std::span<const GemmShape> shapes,
                                   const Preference& preference) {
  std::vector<Step> steps;
  std::set<std::string> texts;
  for (const GemmShape& shape : shapes) {
    const GemmProblem problem = packed_problem(type, shape);
    const u64 largest = std::max({span_of(problem.a), span_of(problem.b), span_of(problem.c)});
    if (largest > context.info().memory_bytes / size_of(type)) continue;
    try {
      const Target& target = context.target();
      for (const Step& step :
           kernels::choose_kernel(target, problem, preference).build(target, problem).steps) {
        const auto* source = std::get_if<std::shared_ptr<const Source>>(&step.work);
        if (source != nullptr && texts.insert((*source)->text).second) steps.push_back(step);
      }
    } catch (const Error&) {
      continue;  // its row says why
    }
  }
  return steps;
}

void name_winner(std::vector<Result>& results, const Plan& baselines_plan) {
  for (Result& result : results) {
    if (result.baseline) result.baseline->library = baselines::cublas_winner(baselines_plan);
  }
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
    entrant.result.is_bad_input = cannot && is_required;
    if (entrant.result.is_bad_input && !settings_.keeps_going) throw;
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

struct Bench::Product {
  Product(DType type, const GemmShape& shape, u64 seed)
      : problem(packed_problem(type, shape)),
        workload(gemm_workload(type, shape)),
        fixture_on(one_per_device<GemmFixture>(problem, seed)) {}

  GemmProblem problem;
  Workload workload;
  std::function<std::shared_ptr<Fixture>(const std::shared_ptr<Context>&)> fixture_on;
};

Entrant Bench::enter_gemm(Product& product, const DeviceInfo& device,
                          const Preference& preference) {
  Entrant entered =
      enter(product.workload, device, settings_.devices_are_named,
            [&](Entrant& entrant, const auto& context) {
              load(entrant, kernels::choose_kernel(context->target(), product.problem, preference),
                   product.problem, [&] { return product.fixture_on(context); });
            });
  if (!preference.variant.empty()) entered.result.variant = preference.variant;
  return entered;
}

Entrant Bench::enter_own(const Product& product, const DeviceInfo& device, const OwnGemm& own) {
  return enter(product.workload, device, false, [&](Entrant& entrant, const auto& context) {
    entrant.result.variant = user::title_of(own.kernel);
    entrant.result.is_users = true;
    // It has operands of its own, which it may spoil without harm to the others.
    entrant.fixture = std::make_shared<GemmFixture>(context, product.problem, settings_.seed,
                                                    GemmFixture::Poison::finite);
    try {
      entrant.executable = context->load(own.build(context->target(), product.problem));
    } catch (const Error& error) {
      entrant.result.status = Status::failed;
      entrant.result.note = error.what();
      entrant.result.is_bad_input = is_users_fault(error.kind());
    }
  });
}

Entrant Bench::enter_library(Product& product, const DeviceInfo& device,
                             const GemmVariant& library) {
  Entrant entered =
      enter(product.workload, device, false, [&](Entrant& entrant, const auto& context) {
        load(entrant, {&library}, product.problem, [&] { return product.fixture_on(context); });
      });
  entered.result.is_peer = true;
  // That it is not installed is no failure of the run.
  if (entered.result.status == Status::failed) entered.result.status = Status::skipped;
  return entered;
}

std::vector<Result> Bench::hold_gemm_contest(Product& product, std::vector<Entrant> entrants,
                                             bool lists_vendor) {
  const std::size_t built_in = entrants.size();
  for (const OwnGemm& own : settings_.own_gemms) {
    const auto device = std::ranges::find(hardware_.devices, own.kernel.device, &DeviceInfo::id);
    if (device != hardware_.devices.end()) entrants.push_back(enter_own(product, *device, own));
  }

  const bool has_vendor = hardware_.is_cuda() || hardware_.is_cpu();
  const auto opencl = std::ranges::find_if(
      hardware_.devices, [](const DeviceInfo& device) { return device.id.starts_with("opencl:"); });
  // On a CPU, CLBlast compiles for longer than all the rest of a default run takes.
  const bool has_clblast =
      opencl != hardware_.devices.end() && (!opencl->software || settings_.devices_are_named);

  std::optional<Entrant> baseline;
  if (has_any_ready(entrants) && has_vendor) {
    baseline = enter_library(product, hardware_.reference,
                             hardware_.is_cpu() ? baselines::openblas() : baselines::cublas());
    if (has_clblast && !lists_vendor)
      entrants.push_back(enter_library(product, *opencl, baselines::clblast()));
    if (hardware_.is_cuda() && product.problem.type == DType::bf16 && baselines::wants_cutlass())
      entrants.push_back(enter_library(product, hardware_.reference, baselines::cutlass()));
  } else if (has_any_ready(entrants) && has_clblast) {
    baseline = enter_library(product, *opencl, baselines::clblast());
  } else {
    const char* const note = opencl != hardware_.devices.end() && !has_clblast
                                 ? "name this device with --device to time CLBlast on it"
                                 : "there is no vendor's BLAS to run on this device";
    for (Entrant& entrant : entrants) entrant.result.baseline_note = note;
  }

  std::vector<Result> results = placed_by_speed(
      hold_contest(std::move(entrants), baseline ? &*baseline : nullptr, sampling_), built_in);
  if (baseline && baseline->executable) name_winner(results, baseline->executable->plan);
  if ((lists_vendor || !has_vendor) && baseline && !baseline->result.samples.empty())
    results.push_back(baseline->result);
  return results;
}

std::vector<Result> Bench::gemm(DType type, const GemmShape& shape) {
  Product product(type, shape, settings_.seed);
  settings_.on_start(product.workload.title());
  std::vector<Entrant> entrants(hardware_.devices.size());
  std::ranges::transform(hardware_.devices, entrants.begin(), [&](const DeviceInfo& device) {
    return enter_gemm(product, device, settings_.preference);
  });
  return hold_gemm_contest(product, std::move(entrants), /*lists_vendor=*/false);
}

void Bench::compile_gemms(DType type, std::span<const GemmShape> shapes) {
  for (const DeviceInfo& device : hardware_.devices) {
    if (!device.id.starts_with("cuda:")) continue;
    enter({}, device, false, [&](Entrant& /*unused*/, const auto& context) {
      const std::vector<Step> steps =
          distinct_kernels(*context, type, shapes, settings_.preference);
#pragma omp parallel for schedule(dynamic)
      for (const Step& step : steps) {
        try {
          context->load(Plan{{step}});
        } catch (const std::exception&) {
          continue;  // its row says why
        }
      }
    });
  }
}

std::vector<Result> Bench::ladder(DType type, const GemmShape& shape) {
  Product product(type, shape, settings_.seed);
  if (hardware_.is_cpu()) {
    return hold_contest(enter_all(product.workload, refuse_ladder), nullptr, sampling_);
  }
  settings_.on_start("the ladder for " + product.workload.title());
  std::vector<Entrant> entrants;
  for (const DeviceInfo& device : hardware_.devices) {
    for (const Preference& rung : rungs_for(settings_.preference))
      entrants.push_back(enter_gemm(product, device, rung));
  }
  return hold_gemm_contest(product, std::move(entrants), /*lists_vendor=*/true);
}

std::vector<Entrant> Bench::enter_stream(const StreamProblem& problem,
                                         const FixtureOn& fixture_on) {
  const Workload workload = stream_workload(problem);
  const auto preferring = [&](const Preference& preference) {
    return [&, preference](Entrant& entrant, const std::shared_ptr<Context>& context) {
      load(entrant, kernels::choose_kernel(context->target(), problem, preference), problem,
           [&] { return fixture_on(context); });
    };
  };
  const std::vector<Entrant> defaults = enter_all(workload, preferring(settings_.preference));
  std::vector<Entrant> entrants;
  for (std::size_t i = 0; i < defaults.size(); ++i) {
    const Entrant& first = entrants.emplace_back(defaults[i]);
    if (first.result.status != Status::ok || !settings_.preference.variant.empty()) continue;
    for (const StreamVariant* variant :
         kernels::variants_for(first.fixture->context().target(), problem)) {
      if (variant->name() == defaults[i].result.variant) continue;
      entrants.push_back(
          enter(workload, hardware_.devices[i], false,
                preferring({std::string(variant->name()), settings_.preference.config})));
      entrants.back().result.variant = variant->name();  // even if it could not be chosen
    }
  }
  return entrants;
}

double Bench::peak_bytes_per_second() const {
  // The reference comes first, since what CUDA tells is the most trustworthy.
  std::vector<DeviceInfo> devices{hardware_.reference};
  devices.insert(devices.end(), hardware_.devices.begin(), hardware_.devices.end());
  for (const DeviceInfo& device : devices) {
    const auto found = open_.find(device.id);
    if (found == open_.end() || !found->second) continue;
    if (const double peak = found->second->target().peak_bytes_per_second; peak != 0) return peak;
  }
  return 0;
}

std::vector<Result> Bench::stream(DType type, u64 size) {
  auto arrays_on = one_per_device<StreamArrays>(type, size, settings_.seed);
  const StreamProblem copy{type, StreamOp::copy, size};
  std::optional<Entrant> baseline;
  std::vector<Result> results;
  for (const StreamOpTraits& traits : stream_ops) {
    const StreamProblem problem{type, traits.op, size};
    std::vector<Entrant> entrants = enter_stream(problem, [&](const auto& context) {
      return std::make_shared<StreamFixture>(arrays_on(context), problem.op);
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
