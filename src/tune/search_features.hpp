#pragma once

#include <span>
#include <vector>

#include "tune/search_matrix.hpp"
#include "tune/space.hpp"

namespace isotach::tuning {

/// Describes points by numbers that the speed of any kernel may follow. They come from the
/// parameters' values alone, never from their names. Two points are as unlike in a feature as its
/// values are apart, and wholly unlike from 1 on.
class Features {
 public:
  explicit Features(const std::vector<expr::Parameter>& parameters);

  std::size_t size() const { return features_.size(); }

  /// A row for each feature, and a column for each point.
  Matrix of(std::span<const Point> points) const;

 private:
  struct Term {
    std::size_t axis;
    std::vector<float> by_place;
  };

  std::vector<std::vector<Term>> features_;  // each is the sum of its terms
};

}  // namespace isotach::tuning
