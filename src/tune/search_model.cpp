#include "tune/search_model.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

namespace isotach::tuning {
namespace {

constexpr float prior_total_weight = 4;
constexpr float prior_noise = 0.01F;  // as a share of the variance
constexpr float learning_rate = 0.1F;

/// The lesser of the difference and 1, without a branch, which would keep loops from vectorising.
float unlikeness(float a, float b) {
  const float difference = std::abs(a - b);
  return (difference + 1 - std::abs(difference - 1)) / 2;
}

float dot(std::span<const float> a, std::span<const float> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0F);
}

/// The mean of max(0, x) for a normal x.
double expected_excess(double mean, double deviation) {
  const double z = mean / deviation / std::numbers::sqrt2;
  return mean * std::erfc(-z) / 2 +
         deviation * std::exp(-z * z) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
}

}  // namespace

void Model::Unknown::climb(float slope) {
  slope -= std::log(value / prior);
  mean_square_slope = std::lerp(mean_square_slope, slope * slope, 0.1F);
  value *= std::exp(learning_rate * slope / std::sqrt(mean_square_slope + 1e-6F));
  value = std::clamp(value, prior / 100, prior * 100);
}

Model::Model(std::size_t features) : noise_{prior_noise} {
  for (std::size_t f = 0; f < features; ++f)
    weights_.push_back({prior_total_weight / static_cast<float>(features)});
}

Matrix Model::correlations(const Matrix& others) const {
  Matrix result(points_.columns(), others.columns());
  for (std::size_t i = 0; i < result.rows(); ++i) {
    const std::span<float> row = result[i];
    for (std::size_t f = 0; f < weights_.size(); ++f) {
      const float weight = weights_[f].value;
      const float own = points_[f][i];
      const std::span<const float> theirs = others[f];
#pragma omp simd
      for (std::size_t j = 0; j < row.size(); ++j) row[j] += weight * unlikeness(own, theirs[j]);
    }
    for (float& cell : row) cell = std::exp(-std::min(cell, 20.0F));
  }
  return result;
}

void Model::fit(Matrix points, std::span<const float> scores) {
  points_ = std::move(points);
  correlations_ = correlations(points_);
  factor_ = cholesky(correlations_, noise_.value);

  // The mean by generalised least squares, so that a crowd of points near the best counts as few.
  const std::size_t size = scores.size();
  Matrix sides(size, 2);
  for (std::size_t i = 0; i < size; ++i) {
    sides[i][0] = 1;
    sides[i][1] = scores[i];
  }
  sides = solve_transposed(factor_, std::move(sides));
  float weighted_sum = 0;
  float total_weight = 0;
  for (std::size_t i = 0; i < size; ++i) {
    weighted_sum += sides[i][0] * sides[i][1];
    total_weight += sides[i][0] * sides[i][0];
  }
  mean_ = weighted_sum / total_weight;

  residuals_.resize(size);
  whitened_.resize(size);
  for (std::size_t i = 0; i < size; ++i) {
    residuals_[i] = scores[i] - mean_;
    whitened_[i] = sides[i][1] - mean_ * sides[i][0];
  }
  variance_ = std::max(dot(whitened_, whitened_) / static_cast<float>(size), 1e-8F);
}

std::vector<double> Model::expected_improvements(const Matrix& candidates, float best) const {
  const Matrix solved = solve_transposed(factor_, correlations(candidates));
  std::vector<float> means(candidates.columns(), mean_);
  std::vector<float> unexplained(candidates.columns(), 1);
  for (std::size_t i = 0; i < solved.rows(); ++i) {
    const std::span<const float> row = solved[i];
    if (i < whitened_.size()) add_scaled(means, whitened_[i], row);
#pragma omp simd
    for (std::size_t j = 0; j < row.size(); ++j) unexplained[j] -= row[j] * row[j];
  }
  std::vector<double> improvements;
  for (std::size_t j = 0; j < means.size(); ++j) {
    const float deviation = std::sqrt(variance_ * std::max(unexplained[j], 1e-6F));
    improvements.push_back(expected_excess(means[j] - best, deviation));
  }
  return improvements;
}

void Model::learn() {
  // With K the covariance and a = inverse(K) * residuals, the log-likelihood's slope is half the
  // sum over all cells of (a a' / variance - inverse(K)) * the slope of K.
  const std::size_t size = residuals_.size();
  const Matrix inverse = inverse_from_factor(factor_, size);
  std::vector<float> a(size);
  for (std::size_t i = 0; i < size; ++i) {
    a[i] += dot(inverse[i].first(i + 1), residuals_);
    add_scaled(std::span(a).first(i), residuals_[i], inverse[i]);
  }

  Matrix slopes(weights_.size(), size);
  std::vector<float> pulls(size);
  float noise_slope = 0;
  for (std::size_t i = 0; i < size; ++i) {
    noise_slope += (a[i] * a[i] / variance_ - inverse[i][i]) / 2;
    for (std::size_t j = 0; j < i; ++j)
      pulls[j] = (a[i] * a[j] / variance_ - inverse[i][j]) * correlations_[i][j];
    for (std::size_t f = 0; f < weights_.size(); ++f) {
      const std::span<const float> feature = points_[f];
      const std::span<float> slope = slopes[f];
      const float own = feature[i];
#pragma omp simd
      for (std::size_t j = 0; j < i; ++j) slope[j] -= pulls[j] * unlikeness(own, feature[j]);
    }
  }
  for (std::size_t f = 0; f < weights_.size(); ++f)
    weights_[f].climb(weights_[f].value *
                      std::accumulate(slopes[f].begin(), slopes[f].end(), 0.0F));
  noise_.climb(noise_.value * noise_slope);
}

}  // namespace isotach::tuning
