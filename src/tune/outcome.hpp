#pragma once

#include <optional>
#include <string>
#include <vector>

#include "measure/statistics.hpp"
#include "tune/space.hpp"

namespace isotach::tuning {

enum class Verdict : std::uint8_t { ok, compile, correctness, runtime, timeout };

/// What became of one candidate.
struct Evaluation {
  Point point;
  Verdict verdict = Verdict::ok;
  std::string note{};             ///< Why it was rejected.
  std::vector<double> samples{};  ///< Seconds per run, if it is ok.
  double compile_seconds = 0;
  double verify_seconds = 0;
  double unix_time = 0;  ///< When it ended.

  std::optional<double> seconds() const {
    return verdict == Verdict::ok ? std::optional(median(samples)) : std::nullopt;
  }
};

/// A whole search.
struct Outcome {
  std::vector<expr::Parameter> parameters;
  std::vector<Evaluation> evaluations{};  ///< In order.
  u64 resumed = 0;                        ///< How many of them an earlier, killed run had done.
  bool is_exhaustive = false;

  /// Nothing if every candidate was rejected.
  std::optional<Point> best{};
  double best_seconds = 0;

  /// The default, and the best's speed over it when both were timed again. Nothing in a replay, or
  /// if the default was rejected.
  std::optional<Point> standard{};
  double standard_seconds = 0;
  std::optional<Ratio> gain{};
};

}  // namespace isotach::tuning
