#pragma once

#include <span>
#include <vector>

#include "tune/search_matrix.hpp"

namespace isotach::tuning {

/// A Gaussian process that predicts scores from features. Two points correlate by
/// exp(-sum of weight * unlikeness), and the weights are learnt, so it finds what matters.
class Model {
 public:
  explicit Model(std::size_t features);

  /// `points` has a column for each score, and then one for each point whose score is awaited.
  /// Those are taken to turn out as predicted, which leaves less to gain near them.
  void fit(Matrix points, std::span<const float> scores);

  /// For each column, by how much its score is expected to exceed `best`, counting less as 0.
  std::vector<double> expected_improvements(const Matrix& candidates, float best) const;

  /// One step of the weights and the noise towards those that best explain the last fit. Scores
  /// come one at a time, so a step for each keeps up with them.
  void learn();

 private:
  /// A positive number with a log-normal prior, learnt by RMSprop.
  struct Unknown {
    float prior;
    float value = prior;
    float mean_square_slope = 1;

    /// `slope` is the log-likelihood's, by the logarithm of the value.
    void climb(float slope);
  };

  Matrix correlations(const Matrix& others) const;

  std::vector<Unknown> weights_;
  Unknown noise_;

  Matrix points_{0, 0};
  Matrix correlations_{0, 0};
  Matrix factor_{0, 0};           // Cholesky's, of the correlations and the noise
  std::vector<float> residuals_;  // the scores less their mean
  std::vector<float> whitened_;   // the same, solved by the factor
  float mean_ = 0;
  float variance_ = 0;
};

}  // namespace isotach::tuning
