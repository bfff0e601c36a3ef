#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "base/json.hpp"
#include "base/process.hpp"
#include "explain/assembly.hpp"
#include "explain/lab.hpp"
#include "explain/roofline.hpp"
#include "explain/tap.hpp"
#include "tune/task.hpp"

// What it and an isotach-worker say to each other, one JSON object a line:
//
//   {"lab": "capture"}                   {"words": [N]}
//   {"lab": "assess", "change": C}       {"open": BOOL, "text": TEXT}
//   {"lab": "verify", "changes": [C]}    {}
//   {"lab": "time", "setups": [S]}       {"samples": [[SECONDS]]}
//   {"lab": "roofline"}                  {"roofline": R}
//
// Each request also holds "kernel", and "rival" if there is one, so a new worker can take over at
// any point. Any answer may be {"error": E}.
namespace isotach::explain {

/// Runs experiments in another process, so that one that crashes or hangs takes only that with it.
/// The worker starts when it is first needed, and again after it has died.
class WorkerLab final : public Lab {
 public:
  explicit WorkerLab(tuning::Task kernel, std::optional<tuning::Task> rival = std::nullopt)
      : kernel_(std::move(kernel)), rival_(std::move(rival)) {}

  /// Tells it how long the kernel takes, so that a slow one is not taken for a hang.
  void allow_for(double run_seconds) { run_seconds_ = run_seconds; }

  /// The SPIR-V of a WGSL kernel. It needs no launch.
  Spirv capture();
  Roofline roofline();

  Prospect assess(Change change) override;
  void verify(const Changes& changes) override;
  std::vector<std::vector<double>> time(std::span<const Setup> setups) override;

 private:
  void start_worker();
  Json ask(Json request);

  tuning::Task kernel_;
  std::optional<tuning::Task> rival_;
  double run_seconds_ = 0;
  std::unique_ptr<TapFolder> tap_;
  std::unique_ptr<ChildProcess> worker_;
};

}  // namespace isotach::explain
