#include "measure/babelstream.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/system.hpp"
#include "kernels/choose.hpp"
#include "kernels/stream/gpu_grid.hpp"
#include "measure/babelstream_gold.hpp"
#include "measure/baselines.hpp"
#include "measure/stream_fixture.hpp"

namespace isotach::babelstream {
namespace {

/// Dot has parameters and variants that the others lack, so each kernel takes
/// only those it has.
std::vector<Choice<StreamProblem>> choose_all(const Target& target, const Settings& settings) {
  const Preference wanted = kernels::without_alias(settings.preference);
  Preference unused = wanted;
  std::vector<Choice<StreamProblem>> choices;
  for (const StreamOp op : settings.ops) {
    const StreamProblem problem{settings.type, op, settings.size};
    const std::vector<const StreamVariant*> variants = kernels::variants_for(target, problem);
    const auto named = std::ranges::find(variants, wanted.variant, &StreamVariant::name);
    const StreamVariant& variant = named != variants.end() ? **named : *variants.front();
    if (named != variants.end()) unused.variant.clear();
    Preference own{std::string(variant.name())};
    for (const auto& [name, value] : wanted.config) {
      if (!variant.space().contains(name)) continue;
      own.config[name] = value;
      unused.config.erase(name);
    }
    choices.push_back(kernels::choose_kernel(target, problem, own));
  }
  if (!unused.empty()) {  // this refuses it, and says what there is instead
    kernels::choose_kernel(target, StreamProblem{settings.type, settings.ops.back(), settings.size},
                           unused);
  }
  return choices;
}

u64 most_groups(const Plan& plan) {
  u64 most = 0;
  for (const Step& step : plan.steps) most = std::max(most, u64{step.groups.x} * step.groups.y);
  return most;
}

/// Adds the second half onto the first until one value is left, so that the
/// order is fixed.
template <Real T>
T add_up(std::span<T> values) {
  for (std::size_t count = values.size(); count > 1; count -= count / 2) {
    const std::span<const T> upper = values.first(count).last(count / 2);
#pragma omp simd
    for (std::size_t i = 0; i < upper.size(); ++i) values[i] += upper[i];
  }
  return values.front();
}

template <Real T>
class Session {
 public:
  Session(const std::shared_ptr<Context>& context, const Settings& settings)
      : context_(*context), settings_(settings), gold_(settings) {
    const std::vector<Choice<StreamProblem>> choices = choose_all(context_.target(), settings);
    for (const Array array : {a, b, c})
      arrays_.emplace_back(context, settings.type, settings.size, array);
    load(choices);
    arrays_.emplace_back(context, settings.type, sums_.size(), sums, Buffer::Purpose::readback);
  }

  Outcome run() {
    check_on_varied_data();
    initialise();
    settings_.is_isolated ? time_isolated() : time_in_turn();
    check_against_gold();
    if (settings_.times_driver_copy && context_.has_device_clock()) time_driver_copy_on_device();
    return outcome_;
  }

 private:
  /// One thing that is done in each round.
  struct Turn {
    StreamOp op;
    std::shared_ptr<const Executable> executable;
    Times* times;  ///< In the outcome.
  };

  void load(const std::vector<Choice<StreamProblem>>& choices) {
    std::vector<Plan> plans;
    for (const Choice<StreamProblem>& choice : choices) {
      const StreamOp op = settings_.ops[plans.size()];
      Plan plan = choice.build(context_.target(), {settings_.type, op, settings_.size});
      if (op == StreamOp::dot) {
        kernels::PartialSums partial = kernels::leave_sums_to_host(std::move(plan), settings_.type);
        plan = std::move(partial.plan);
        sums_.resize(partial.count);
      }
      outcome_.kernels.push_back(
          {op, std::string(choice.variant->name()), choice.config, most_groups(plan)});
      plans.push_back(std::move(plan));
    }
    context_.precompile(plans);
    for (Kernel& kernel : outcome_.kernels)
      turns_.push_back({kernel.op, context_.load(std::move(plans[turns_.size()])), &kernel.times});
    if (!settings_.times_driver_copy) return;

    // Straight after our own copy it changes no value, and each kernel finds
    // the caches as before.
    driver_copy_ = context_.load(baselines::driver_copy().build(
        context_.target(), {settings_.type, StreamOp::copy, settings_.size}, {}));
    turns_.insert(turns_.begin() + (turns_.front().op == StreamOp::copy ? 1 : 0),
                  {StreamOp::copy, driver_copy_, &outcome_.driver_copy.emplace()});
  }

  void enqueue(const Executable& executable, Wiring wiring) {
    context_.run(executable,
                 std::array{arrays_[wiring[0]].operand(), arrays_[wiring[1]].operand(),
                            arrays_[wiring[2]].operand()},
                 {&scale_, 1});
  }

  /// Returns once the work is done, which for dot is when the sum is on the
  /// host.
  void perform(const Turn& turn, Wiring wiring) {
    enqueue(*turn.executable, wiring);
    if (turn.op != StreamOp::dot) return context_.wait();
    arrays_[sums].template read<T>(0, sums_);
    sum_ = add_up<T>(sums_);
  }

  // Constant arrays hide a wrong index, and a kernel that skips an element
  // after its first round.
  void check_on_varied_data() {
    const RandomStream inputs{settings_.type, settings_.size, settings_.seed};
    arrays_[a].fill_random(inputs.seed);
    arrays_[b].fill_random(inputs.seed + 1);
    for (const Turn& turn : turns_) {
      const Array out = turn.op == StreamOp::dot ? sums : c;
      turn.op == StreamOp::nstream ? arrays_[out].fill_random(inputs.seed + 2)
                                   : arrays_[out].poison();
      perform(turn, {out, a, b});
      if (const auto fault = out == sums
                                 ? inputs.check_sum(sum_, *turn.executable, context_.target())
                                 : inputs.check_elements(turn.op, arrays_[out])) {
        outcome_.other_faults.push_back(
            fmt::format("{} with varied data: {}", traits_of(turn.op).name, *fault));
      }
    }
  }

  void initialise() {
    arrays_[sums].poison();
    const double start = host_seconds();
    for (const Array array : {a, b, c}) {
      const auto value = static_cast<T>(start_values[array]);
      arrays_[array].fill_with(std::as_bytes(std::span(&value, 1)));
    }
    context_.wait();
    outcome_.init_seconds = host_seconds() - start;
  }

  /// Seconds for `runs` of a turn, one after another.
  double time(const Turn& turn, u64 runs) {
    const Wiring wiring = wiring_of(turn.op);
    const double start = host_seconds();
    for (u64 run = 0; run < runs; ++run) perform(turn, wiring);
    const double seconds = host_seconds() - start;
    for (u64 run = 0; run < runs; ++run) gold_.apply(turn.op);
    return seconds;
  }

  void time_in_turn() {
    for (const Turn& turn : turns_) time(turn, 1);
    for (u64 round = 1; round < settings_.rounds; ++round) {
      for (const Turn& turn : turns_) {
        const double seconds = time(turn, 1);
        Times& times = *turn.times;
        times = {round == 1 ? seconds : std::min(times.least, seconds),
                 std::max(times.most, seconds),
                 times.mean + seconds / static_cast<double>(settings_.rounds - 1)};
      }
    }
  }

  void time_isolated() {
    for (const Turn& turn : turns_) {
      const double seconds = time(turn, settings_.rounds) / static_cast<double>(settings_.rounds);
      *turn.times = {seconds, seconds, seconds};
    }
  }

  void time_driver_copy_on_device() {
    constexpr int copies = 20;
    const Timestamps timestamps = context_.time([&] {
      for (int i = 0; i < copies; ++i) enqueue(*driver_copy_, wiring_of(StreamOp::copy));
    });
    if (const auto seconds = timestamps.seconds(); seconds && *seconds > 0)
      outcome_.driver_copy_device_seconds = *seconds / copies;
  }

  void check_array(Array array) {
    Mismatch found{.name = array_names[array],
                   .expected = gold_.expected(array),
                   .allowed = gold_.allowed(array)};
    std::vector<T> chunk;
    for (u64 first = 0; first < settings_.size; first += host_chunk) {
      chunk.resize(std::min(host_chunk, settings_.size - first));
      const double start = host_seconds();
      arrays_[array].template read<T>(first, chunk);
      outcome_.read_seconds += host_seconds() - start;
      for (std::size_t i = 0; i < chunk.size(); ++i) {
        found.mean_error += std::abs(chunk[i] - found.expected);
        if (found.index || is_within(chunk[i], found.expected, found.allowed)) continue;
        found.index = first + i;
        found.actual = chunk[i];
      }
    }
    found.mean_error /= static_cast<double>(settings_.size);
    if (found.index) outcome_.mismatches.push_back(found);
  }

  void check_against_gold() {
    for (const Array array : {a, b, c}) check_array(array);
    if (!is_within(sum_, gold_.expected(sums), gold_.allowed(sums))) {
      outcome_.mismatches.push_back({.name = array_names[sums],
                                     .actual = sum_,
                                     .expected = gold_.expected(sums),
                                     .allowed = gold_.allowed(sums)});
    }
    for (const Array array : {a, b, c, sums}) {
      if (const auto fault = arrays_[array].check_zones())
        outcome_.other_faults.push_back(fmt::format("{}[]: {}", array_names[array], *fault));
    }
  }

  Context& context_;
  const Settings& settings_;
  Scalar scale_ = real_scalar(settings_.type, stream_scale);
  Gold<T> gold_;
  std::vector<GuardedArray> arrays_;
  std::vector<Turn> turns_;
  std::shared_ptr<const Executable> driver_copy_;
  std::vector<T> sums_{T{0}};
  T sum_ = 0;
  Outcome outcome_;
};

}  // namespace

Outcome run(const std::shared_ptr<Context>& context, const Settings& settings) {
  ensure(settings.size != 0 && settings.rounds >= 2 && !settings.ops.empty(),
         "BabelStream was given nothing to time");
  if (const auto reason = check_real_type(context->target(), settings.type)) refuse_type(*reason);
  return with_real(settings.type, [&]<class T>(T) { return Session<T>(context, settings).run(); });
}

}  // namespace isotach::babelstream
