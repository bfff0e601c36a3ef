#pragma once

#include <map>
#include <memory>

#include "base/json.hpp"
#include "explain/lab.hpp"
#include "explain/wgsl_experiments.hpp"

namespace isotach::explain {

/// The worker's side of a WorkerLab. It serves one kernel, and sets up only what it is asked for.
class Experimenter : Pinned {
 public:
  Json answer(const Json& request);

 private:
  Json serve(const Json& request);
  Json time(const Json& request);
  const Rig& rig();
  const Rig& rival(const Json& request);
  /// Null unless the kernel is WGSL.
  WgslExperiments* wgsl();
  const Prospect& assess(Change change);
  const Prepared& verified(const Changes& changes);

  tuning::Task task_;
  std::unique_ptr<Rig> rig_;
  std::unique_ptr<Rig> rival_;
  std::unique_ptr<WgslExperiments> wgsl_;
  std::map<Change, Prospect> prospects_;
  std::map<Changes, Prepared> verified_;
};

}  // namespace isotach::explain
