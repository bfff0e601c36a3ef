#include "tune/replay.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "tune/replay_cache.hpp"
#include "tune/search.hpp"

namespace isotach::tuning {
namespace {

Outcome search_cache(const Cache& cache, u64 evaluations, u64 seed) {
  std::vector<Point> points;
  for (const auto& [point, entry] : cache.entries) points.push_back(point);
  Search search(SearchSpace::of_points(cache.parameters, std::move(points)), seed);

  Outcome outcome{.parameters = cache.parameters};
  while (outcome.evaluations.size() < evaluations) {
    const std::optional<Point> point = search.ask();
    if (!point) break;
    const Cache::Entry& entry = cache.entries.at(*point);
    Evaluation evaluation{.point = *point, .verdict = entry.verdict, .note = entry.note};
    if (entry.verdict == Verdict::ok) {
      evaluation.samples = {entry.seconds};
      if (!outcome.best || entry.seconds < outcome.best_seconds) {
        outcome.best = point;
        outcome.best_seconds = entry.seconds;
      }
    }
    search.tell(*point, evaluation.seconds());
    outcome.evaluations.push_back(std::move(evaluation));
  }
  outcome.is_exhaustive = outcome.evaluations.size() == cache.entries.size();
  return outcome;
}

}  // namespace

Replay replay(const std::filesystem::path& file, u64 evaluations, u64 seed) {
  const Cache cache = read_cache(file);
  std::vector<double> times;
  for (const auto& [point, entry] : cache.entries)
    if (entry.verdict == Verdict::ok) times.push_back(entry.seconds);
  if (times.empty()) {
    throw Error(
        ErrorKind::file,
        fmt::format("all {} configurations in '{}' failed", cache.entries.size(), file.string()),
        "replay a cache file that holds at least one time");
  }
  return {.outcome = search_cache(cache, evaluations, seed),
          .device_name = cache.device_name,
          .recorded = cache.entries.size(),
          .optimum_seconds = std::ranges::min(times)};
}

}  // namespace isotach::tuning
