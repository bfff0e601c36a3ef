#include <chrono>
#include <cmath>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <isotach/version.hpp>

#include "base/error.hpp"
#include "tune/formats.hpp"

namespace isotach::tuning {
namespace {

double milliseconds(double seconds) { return seconds * 1e3; }

std::string_view invalidity(Verdict verdict) {
  switch (verdict) {
    case Verdict::ok: return "correct";
    case Verdict::compile: return "compile";
    case Verdict::correctness: return "correctness";
    case Verdict::runtime: return "runtime";
    case Verdict::timeout: return "timeout";
  }
  internal_error("a verdict has no name");
}

/// ISO 8601, in UTC.
std::string timestamp(double unix_time) {
  using namespace std::chrono;
  const sys_time<microseconds> time{microseconds(std::llround(unix_time * 1e6))};
  const auto midnight = floor<days>(time);
  const year_month_day date(midnight);
  const hh_mm_ss clock(time - midnight);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:06}+00:00",
                     static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
                     static_cast<unsigned>(date.day()), clock.hours().count(),
                     clock.minutes().count(), clock.seconds().count(), clock.subseconds().count());
}

Json result_of(const Evaluation& evaluation, const std::vector<expr::Parameter>& parameters) {
  Json configuration = Json::object();
  for (std::size_t i = 0; i < parameters.size(); ++i)
    configuration[parameters[i].name] =
        expr::to_json(parameters[i].values.at(evaluation.point.at(i)));

  Json runtimes = Json::array();
  for (const double sample : evaluation.samples) runtimes.push_back(milliseconds(sample));

  // Like Kernel Tuner, put a string where a rejected configuration's time would be.
  const auto seconds = evaluation.seconds();
  const Json time = seconds ? Json(milliseconds(*seconds)) : Json(invalidity(evaluation.verdict));

  Json result = {
      {"timestamp", timestamp(evaluation.unix_time)},
      {"configuration", configuration},
      {"times",
       {{"compilation_time", milliseconds(evaluation.compile_seconds)},
        {"compilation", milliseconds(evaluation.compile_seconds)},  // Kernel Tuner's name for it
        {"validation", milliseconds(evaluation.verify_seconds)},
        {"runtimes", runtimes}}},
      {"invalidity", invalidity(evaluation.verdict)},
      {"correctness", seconds ? 1 : 0},
      {"measurements", Json::array({{{"name", "time"}, {"value", time}, {"unit", "ms"}}})},
      {"objectives", Json::array({"time"})},
  };
  if (!evaluation.note.empty()) result["note"] = evaluation.note;
  return result;
}

}  // namespace

Json to_t4(const Outcome& outcome) {
  Json results = Json::array();
  for (const Evaluation& evaluation : outcome.evaluations)
    results.push_back(result_of(evaluation, outcome.parameters));
  return {{"schema_version", "1.0.0"},
          {"metadata", {{"timeunit", "milliseconds"}, {"isotach", version()}}},
          {"results", std::move(results)}};
}

}  // namespace isotach::tuning
