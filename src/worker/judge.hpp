#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "measure/contest.hpp"
#include "tune/outcome.hpp"
#include "tune/subject.hpp"

namespace isotach::tuning {

/// Compiles, verifies and times a task's candidates on its device.
class Judge {
 public:
  explicit Judge(const Task& task);

  std::string fingerprint() const;

  /// Compiles these at one go. What is wrong with any of them is left for `compile` to report.
  void precompile(const std::vector<Point>& points);

  /// Safe from many threads, also while another candidate is timed.
  Evaluation compile(const Point& point);

  /// Verifies a compiled candidate and times it briefly. `best` is the time to beat, or 0.
  Evaluation time(const Point& point, double best);

  std::vector<Evaluation> hold_finals(const std::vector<Point>& points, double seconds);

 private:
  Entrant enter(const Point& point);

  std::shared_ptr<Context> context_;
  std::unique_ptr<Subject> subject_;
  std::shared_ptr<Fixture> fixture_;
  std::mutex mutex_;
  std::map<Point, std::shared_ptr<const Executable>> compiled_;
  std::map<Point, double> batch_shares_;  ///< Seconds of `precompile`, for `compile` to report.
};

}  // namespace isotach::tuning
