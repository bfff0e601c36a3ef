#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "measure/result.hpp"

// How each contender did over a whole list of shapes.
namespace isotach::cli {

/// It points into the results that it sums up.
struct ShapeSummary {
  struct Gap {
    const Workload* workload;
    std::string reason;
  };

  std::string device;
  DType type;
  std::string rival;  ///< Another's library or a user's kernel. Empty for our own kernels.
  std::vector<const Result*> compared{};
  std::vector<Gap> gaps{};  ///< The shapes that have no ratio.

  /// Of those that were compared, if any were.
  std::optional<double> geometric_mean() const;
  const Result* worst() const;
};

/// Of GEMM's rows: one for each device and type, and for each rival there.
std::vector<ShapeSummary> summarise_shapes(std::span<const Result> results);

std::string to_table(std::span<const ShapeSummary> summaries);
Json to_json(std::span<const ShapeSummary> summaries);

}  // namespace isotach::cli
