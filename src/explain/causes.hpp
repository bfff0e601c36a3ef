#pragma once

#include <string>
#include <vector>

#include "explain/cause.hpp"
#include "explain/lab.hpp"

namespace isotach::explain {

struct Inquiry {
  Changes suspects{};
  bool has_rival = false;
};

struct Findings {
  std::vector<Cause> causes{};  ///< In the order in which they were removed.
  /// What was tried last, with all the causes removed, and gained too little. They have no advice.
  std::vector<Cause> cleared{};
  std::vector<std::string> notes{};
};

/// Causes mask each other, so this removes the one that gains most, and then tries the rest again.
/// An experiment that fails costs a note, and the others go on.
Findings find_causes(Lab& lab, const Inquiry& inquiry);

}  // namespace isotach::explain
