#include "measure/contest.hpp"

#include <chrono>
#include <ctime>
#include <thread>

#include <fmt/format.h>

#include "base/system.hpp"

namespace isotach {
namespace {

void fail(Entrant& entrant, Status status, std::string note) {
  entrant.result.status = status;
  entrant.result.note = std::move(note);
}

void verify(Entrant& entrant) {
  if (entrant.result.status != Status::ok || entrant.is_verified) return;
  try {
    if (auto fault = entrant.fixture->verify(*entrant.executable))
      return fail(entrant, Status::wrong, *fault);
    entrant.result.relative_error = entrant.fixture->relative_error();
    entrant.is_verified = true;
  } catch (const Error& error) {
    fail(entrant, Status::failed, error.what());
  }
}

// A pool's threads spin for a while after their work, in case more comes. OpenBLAS's do for a tenth
// of a second, which would halve the speed of whoever came next.
void wait_for_idle_threads() {
  constexpr std::chrono::milliseconds nap{12};  // longer than a tick of the CPU-time clock
  constexpr int most_naps = 25;
  for (int i = 0; i < most_naps; ++i) {
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(nap);
    if (std::clock() - before < CLOCKS_PER_SEC / 1000) return;
  }
}

Contender contender_for(Entrant& entrant) {
  Contender contender{[&entrant](u64 runs) -> std::optional<double> {
    try {
      if (entrant.result.status == Status::ok) return time_runs(entrant, runs);
    } catch (const Error& error) {
      fail(entrant, Status::failed, error.what());
    }
    return std::nullopt;
  }};
  if (entrant.fixture->works_in_place()) contender.most_runs = 64;  // each of its runs needs a wait
  if (entrant.fixture->has_rival_threads()) contender.settle = wait_for_idle_threads;
  return contender;
}

void compare(Result& ours, const Result& theirs) {
  if (theirs.status != Status::ok) {
    ours.baseline_note = fmt::format(
        "{}{}: {}", theirs.variant, theirs.status == Status::wrong ? " is wrong" : "", theirs.note);
    return;
  }
  Ratio ratio = paired_ratio(theirs.samples, ours.samples);
  // A triad moves three arrays in the time that it is given, and the copy two.
  for (double* value : {&ratio.value, &ratio.low, &ratio.high})
    *value *= ours.workload.amount / theirs.workload.amount;
  ours.baseline = {theirs.variant, theirs.device, theirs.rate(), ratio};
  ours.baseline->relative_error = theirs.relative_error;
}

}  // namespace

std::optional<double> time_runs(const Entrant& entrant, u64 runs) {
  Fixture& fixture = *entrant.fixture;
  Context& context = fixture.context();
  const auto run = [&](u64 count) {
    for (u64 i = 0; i < count; ++i) {
      if (entrant.timing != Timing::on_device && fixture.works_in_place()) fixture.restore();
      fixture.run(*entrant.executable);
      if (entrant.timing == Timing::host_waited) context.wait();
    }
  };
  if (entrant.timing != Timing::on_device) {
    context.wait();
    const double start = host_seconds();
    run(runs);
    context.wait();
    return host_seconds() - start;
  }
  if (!fixture.works_in_place()) return context.time([&] { run(runs); }).seconds();

  double total = 0;
  for (u64 i = 0; i < runs; ++i) {
    fixture.restore();
    const std::optional<double> seconds = context.time([&] { run(1); }).seconds();
    if (!seconds) return std::nullopt;
    total += *seconds;
  }
  return total;
}

std::vector<Result> hold_contest(std::vector<Entrant> entrants, Entrant* baseline,
                                 const Sampling& sampling) {
  std::vector<Entrant*> timed;
  const auto admit = [&](Entrant& entrant) {
    verify(entrant);
    if (entrant.result.status == Status::ok) timed.push_back(&entrant);
  };
  for (Entrant& entrant : entrants) admit(entrant);
  if (baseline != nullptr && !timed.empty()) admit(*baseline);

  std::vector<Contender> contenders(timed.size());
  for (std::size_t i = 0; i < timed.size(); ++i) contenders[i] = contender_for(*timed[i]);
  std::vector<std::vector<double>> samples = sample_interleaved(contenders, sampling);
  for (std::size_t i = 0; i < timed.size(); ++i) {
    Entrant& entrant = *timed[i];
    entrant.result.device_clock =
        entrant.timing == Timing::on_device && entrant.fixture->context().has_device_clock();
    if (entrant.result.status == Status::ok && samples[i].empty()) {
      fail(entrant, Status::failed, "its clock stands still or runs backwards");
    }
    if (entrant.result.status == Status::ok) entrant.result.samples = std::move(samples[i]);
  }

  std::vector<Result> results;
  for (Entrant& entrant : entrants) {
    if (baseline != nullptr && entrant.result.status == Status::ok)
      compare(entrant.result, baseline->result);
    results.push_back(std::move(entrant.result));
  }
  return results;
}

}  // namespace isotach
