#pragma once

#include <memory>
#include <vector>

#include "measure/fixture.hpp"
#include "measure/result.hpp"
#include "measure/sampling.hpp"

namespace isotach {

enum class Timing : std::uint8_t {
  on_device,     ///< The device's own clock, where it has one.
  host_batched,  ///< The host's clock, around all the runs and one wait.
  host_waited,   ///< The host's clock, with a wait after every run.
};

/// A plan that is ready to be verified and timed, unless its result already says why not.
struct Entrant {
  Result result;
  Timing timing = Timing::on_device;
  std::shared_ptr<Fixture> fixture{};
  std::shared_ptr<const Executable> executable{};
  bool is_verified = false;
};

/// Seconds for so many runs, or nothing if the clock's reading is void.
std::optional<double> time_runs(const Entrant& entrant, u64 runs);

/// Verifies each entrant, then times those that are right, interleaved with each other and with
/// `baseline` if there is one. A device's failure ends only its own entrants.
std::vector<Result> hold_contest(std::vector<Entrant> entrants, Entrant* baseline,
                                 const Sampling& sampling);

}  // namespace isotach
