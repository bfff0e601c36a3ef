#pragma once

#include <optional>
#include <string>

#include "explain/causes.hpp"
#include "explain/inspection.hpp"
#include "explain/occupancy.hpp"
#include "explain/roofline.hpp"
#include "explain/specimen.hpp"
#include "explain/worker_lab.hpp"

namespace isotach::explain {

/// All that was learnt about one kernel.
struct Study {
  Inspection inspection{};
  std::string architecture{};  ///< "sm_90" or "gfx942", or empty if it is not known.
  std::optional<Occupancy> occupancy{};
  std::optional<Roofline> roofline{};
  Changes suspects{};   ///< The changes that can be tried on its code.
  Findings findings{};  ///< Of experiments alone.

  /// Those shown by experiment, and then those read from a listing.
  std::vector<Cause> causes() const;
  /// What went wrong, and the limits of what went right.
  std::vector<std::string> notes() const;
  std::vector<std::string> caveats() const;
};

/// What can be told without running it. `device` is null if the specimen's target is not there.
/// Throws only if the kernel does not compile.
Study study_code(const Specimen& specimen, const DeviceInfo* device, WorkerLab& lab);

/// The same, of code that has been read already.
Study study_of(Inspection inspection, std::string architecture);

}  // namespace isotach::explain
