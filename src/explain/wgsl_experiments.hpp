#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "explain/assembly.hpp"
#include "explain/change.hpp"
#include "explain/rig.hpp"

namespace isotach::explain {

/// The SPIR-V that the driver is given for a WGSL kernel, in a process that has a TapFolder's
/// environment. The module's slots need no contents.
Spirv capture_spirv(Context& context, const Module& module);

/// One of our own WGSL kernels as a user's would be, with its scalars fixed.
Module as_module(const Source& source, std::span<const Scalar> scalars);

/// A WGSL kernel, on wgpu or Dawn, without what its compiler added. It works only in a process that
/// has a TapFolder's environment.
class WgslExperiments : Pinned {
 public:
  explicit WgslExperiments(const Rig& rig);
  ~WgslExperiments() override;

  /// For index-clamps this first runs a copy that records which clamps fire. If any does, the
  /// prospect is closed, and names the arrays.
  Prospect assess(Change change);

  /// Loads it with these changes, all open, and none of them dispatch-wait. It is not run.
  Prepared prepare(const Changes& changes);

  /// Runs a copy once that `instrument` has edited, and returns its tally. `instrument` is given
  /// what Assembly::add_tally returned.
  using Instrument = std::function<void(Assembly&, const std::vector<std::string>& tally)>;
  std::vector<u32> run_instrumented(std::uint32_t words, const Instrument& instrument);

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace isotach::explain
