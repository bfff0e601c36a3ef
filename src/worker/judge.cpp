#include "worker/judge.hpp"

#include <algorithm>
#include <future>

#include <fmt/format.h>

#include "backends/registry.hpp"
#include "base/hash.hpp"
#include "base/system.hpp"

namespace isotach::tuning {
namespace {

Evaluation evaluation_of(const Point& point, Result result) {
  const Verdict verdict = result.status == Status::ok      ? Verdict::ok
                          : result.status == Status::wrong ? Verdict::correctness
                                                           : Verdict::runtime;
  return {point, verdict, std::move(result.note), std::move(result.samples)};
}

// A single run is timed with its launch, and on a clock that may be coarse.
bool is_hopeless(double seconds, double best) { return best > 0 && seconds > 1.5 * best + 100e-6; }

}  // namespace

Judge::Judge(const Task& task)
    : context_(open_device(task.device)),
      subject_(make_subject(task, context_->target())),
      fixture_(subject_->make_fixture(context_)) {}

std::string Judge::fingerprint() const {
  std::string code;
  try {
    for (const Step& step : subject_->build(subject_->standard()).steps) {
      if (const auto* source = std::get_if<std::shared_ptr<const Source>>(&step.work))
        code += (*source)->text;
      if (const auto* module = std::get_if<std::shared_ptr<const Module>>(&step.work))
        code += (*module)->code;
    }
  } catch (const Error& error) {
    code = error.what();
  }
  return fmt::format("{:016x}", stable_hash(code));
}

void Judge::precompile(const std::vector<Point>& points) {
  const double start = host_seconds();
  std::vector<Plan> plans;
  for (const Point& point : points) {
    try {
      plans.push_back(subject_->build(point));
    } catch (const Error&) {  // `compile` meets it again, and knows whose it is
    }
  }
  try {
    context_->precompile(plans);
  } catch (const Error&) {  // likewise
  }
  const double share = (host_seconds() - start) / static_cast<double>(points.size());
  const std::scoped_lock lock(mutex_);
  for (const Point& point : points) batch_shares_[point] = share;
}

Evaluation Judge::compile(const Point& point) {
  const double start = host_seconds();
  Evaluation evaluation{point};
  try {
    std::shared_ptr<const Executable> executable = context_->load(subject_->build(point));
    const std::scoped_lock lock(mutex_);
    compiled_[point] = std::move(executable);
  } catch (const Error& error) {
    evaluation.verdict = error.kind() == ErrorKind::device ? Verdict::runtime : Verdict::compile;
    evaluation.note = error.what();
  }
  evaluation.compile_seconds = host_seconds() - start;
  const std::scoped_lock lock(mutex_);
  if (const auto share = batch_shares_.extract(point)) evaluation.compile_seconds += share.mapped();
  return evaluation;
}

Entrant Judge::enter(const Point& point) {
  const std::scoped_lock lock(mutex_);
  ensure(compiled_.contains(point), "a candidate is timed before it is compiled");
  return {.result = {},
          .fixture = fixture_,
          .executable = std::move(compiled_.extract(point).mapped())};
}

Evaluation Judge::time(const Point& point, double best) {
  Entrant entrant = enter(point);
  Evaluation evaluation{point};
  try {
    const double start = host_seconds();
    const std::optional<std::string> fault = fixture_->verify(*entrant.executable);
    const double verify_seconds = host_seconds() - start;
    entrant.is_verified = true;
    if (fault) {
      evaluation = {point, Verdict::correctness, *fault};
    } else if (const double once = time_runs(entrant, 1).value_or(0); is_hopeless(once, best)) {
      evaluation.samples = {once};
    } else {
      const Sampling brief{
          .batch_seconds = 0.002, .rounds = 5, .least_rounds = 3, .budget_seconds = 0.02};
      evaluation = evaluation_of(point, hold_contest({entrant}, nullptr, brief).front());
    }
    evaluation.verify_seconds = verify_seconds;
  } catch (const Error& error) {
    evaluation = {point, Verdict::runtime, error.what()};
  }
  return evaluation;
}

std::vector<Evaluation> Judge::hold_finals(const std::vector<Point>& points, double seconds) {
  const double deadline = host_seconds() + seconds;
  std::vector<std::future<Evaluation>> compiles;
  for (const Point& point : points)
    compiles.push_back(std::async(std::launch::async, [this, point] { return compile(point); }));

  std::vector<Evaluation> evaluations;
  std::vector<Point> entered;
  std::vector<Entrant> entrants;
  for (std::future<Evaluation>& compiled : compiles) {
    Evaluation evaluation = compiled.get();
    if (evaluation.verdict != Verdict::ok) {
      evaluations.push_back(std::move(evaluation));
      continue;
    }
    entered.push_back(evaluation.point);
    entrants.push_back(enter(evaluation.point));
  }

  const Sampling until_deadline{.rounds = 1000,
                                .budget_seconds = std::max(seconds, 0.0),
                                .is_out_of_time = [&] { return host_seconds() >= deadline; }};
  std::vector<Result> results = hold_contest(std::move(entrants), nullptr, until_deadline);
  for (std::size_t i = 0; i < results.size(); ++i)
    evaluations.push_back(evaluation_of(entered[i], std::move(results[i])));
  return evaluations;
}

}  // namespace isotach::tuning
