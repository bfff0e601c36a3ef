// isotach-worker: runs a tuner's candidates and explain's experiments, so that one that crashes or
// hangs takes only this process with it. tune/messages.hpp and explain/worker_lab.hpp have what it
// is asked and what it answers.

#include <condition_variable>
#include <cstdio>
#include <deque>
#include <functional>
#include <limits>
#include <mutex>
#include <thread>

#include <nlohmann/json.hpp>

#include "base/process.hpp"
#include "tune/messages.hpp"
#include "worker/experimenter.hpp"
#include "worker/judge.hpp"

namespace isotach::tuning {
namespace {

/// Threads that take jobs in order. They run until the process ends.
class Crew {
 public:
  void hire(int threads) {
    for (int i = 0; i < threads; ++i) std::thread([this] { work(); }).detach();
  }

  void post(std::function<void()> job) {
    const std::scoped_lock lock(mutex_);
    jobs_.push_back(std::move(job));
    has_jobs_.notify_one();
  }

 private:
  [[noreturn]] void work() {
    while (true) {
      std::unique_lock lock(mutex_);
      has_jobs_.wait(lock, [&] { return !jobs_.empty(); });
      const std::function<void()> job = std::move(jobs_.front());
      jobs_.pop_front();
      lock.unlock();
      job();
    }
  }

  std::mutex mutex_;
  std::condition_variable has_jobs_;
  std::deque<std::function<void()>> jobs_;
};

class Worker {
 public:
  explicit Worker(Channel& parent) : parent_(parent) { timer_.hire(1); }

  // This thread only listens, so it notices that the tuner has gone even if a kernel never ends.
  [[noreturn]] void serve() {
    while (const auto line = parent_.receive(std::numeric_limits<double>::infinity())) {
      const Json request = parse_json(*line, "the tuner's request");
      if (request.contains("precompile")) {
        compilers_.post([this, points = request.at("precompile").get<std::vector<Point>>()] {
          judge_->precompile(points);
        });
        continue;
      }
      (request.contains("compile") ? compilers_ : timer_).post([this, request] {
        parent_.send(json_line(answer(request)));
      });
    }
    end_with_children();
  }

 private:
  Json answer(const Json& request) {
    if (request.contains("lab")) return experimenter_.answer(request);
    if (request.contains("task")) return prepare(request);
    if (request.contains("compile"))
      return {{"compiled", encode(judge_->compile(request.at("compile").get<Point>()))}};
    if (request.contains("time"))
      return {{"timed", encode(judge_->time(request.at("time").get<Point>(), request.at("best")))}};
    Json finals = Json::array();
    for (const Evaluation& evaluation : judge_->hold_finals(
             request.at("finals").get<std::vector<Point>>(), request.at("seconds"))) {
      finals.push_back(encode(evaluation));
    }
    return {{"finals", finals}};
  }

  Json prepare(const Json& request) {
    try {
      judge_ = std::make_unique<Judge>(decode_task(request.at("task")));
      compilers_.hire(request.at("threads"));
      return {{"ready", judge_->fingerprint()}};
    } catch (const Error& error) {
      return {{"error", encode(error)}};
    }
  }

  Channel& parent_;
  std::unique_ptr<Judge> judge_;
  explain::Experimenter experimenter_;
  Crew compilers_;
  Crew timer_;
};

}  // namespace
}  // namespace isotach::tuning

// An exception ends the process with its message on stderr, which the tuner reports.
int main() {  // NOLINT(bugprone-exception-escape)
  if (const auto parent = isotach::channel_to_parent()) isotach::tuning::Worker(*parent).serve();
  static_cast<void>(std::fputs("isotach-worker is run by isotach, not by hand\n", stderr));
  return 2;
}
