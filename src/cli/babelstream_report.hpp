#pragma once

#include <string>
#include <string_view>

#include "cli/babelstream.hpp"
#include "measure/babelstream.hpp"

namespace isotach::cli {

/// "Triad"
std::string label_of(StreamOp op);

/// A run in the words of one version of BabelStream, down to the spaces, which scripts count on.
struct BabelStreamReport {
  const BabelStreamFlags& flags;
  const babelstream::Settings& settings;
  const babelstream::Outcome& outcome;
  const DeviceInfo& device;
  std::string_view api;  ///< "CUDA"

  /// All that comes before the results.
  std::string preamble() const;
  std::string results() const;
  /// For stderr. Empty if the results are right.
  std::string faults() const;
};

}  // namespace isotach::cli
