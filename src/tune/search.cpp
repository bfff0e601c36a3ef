#include "tune/search.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <utility>

#include "tune/search_features.hpp"
#include "tune/search_model.hpp"

namespace isotach::tuning {
namespace {

constexpr std::size_t opening_points = 16;  // drawn at random, before there is anything to model
constexpr std::size_t most_modelled = 192;
constexpr std::size_t most_pending = 32;
constexpr std::size_t leaders = 8;
constexpr std::size_t draws = 192;  // of each kind of candidate
constexpr u64 steps_per_draw = 1000;
constexpr u64 steps_for_last_draws = 100'000;

constexpr double failed = std::numeric_limits<double>::infinity();

struct Trial {
  Point point;
  double seconds;
};

}  // namespace

class Search::Strategy {
 public:
  Strategy(SearchSpace space, u64 seed)
      : space_(std::move(space)),
        random_(seed),
        features_(space_.parameters()),
        model_(features_.size()) {
    for (std::size_t axis = 0; axis < space_.parameters().size(); ++axis)
      if (extent(axis) > 1) free_axes_.push_back(axis);
  }

  std::optional<Point> ask() {
    std::optional<Point> point;
    if (trials_.size() >= opening_points && trials_.front().seconds < failed)
      point = most_promising(candidates());
    if (!point) point = any_new_point();
    if (!point) return std::nullopt;
    taken_.insert(*point);
    if (pending_.size() == most_pending) pending_.erase(pending_.begin());
    pending_.push_back(*point);
    return point;
  }

  void reserve(const Point& point) { taken_.insert(point); }

  void tell(const Point& point, double seconds) {
    ensure(point.size() == space_.parameters().size(), "a point does not match its parameters");
    for (std::size_t axis = 0; axis < point.size(); ++axis)
      ensure(point[axis] < extent(axis), "a point lies outside its parameters' values");
    taken_.insert(point);
    std::erase(pending_, point);
    trials_.insert(std::ranges::upper_bound(trials_, seconds, {}, &Trial::seconds),
                   {point, seconds});
  }

 private:
  std::size_t extent(std::size_t axis) const { return space_.parameters()[axis].values.size(); }

  std::optional<Point> any_new_point() {
    for (std::size_t i = 0; i < draws; ++i) {
      std::optional<Point> point = space_.sample(random_, steps_for_last_draws);
      if (!point) break;
      if (!taken_.contains(*point)) return point;
    }
    while (swept_ < space_.listed()) {
      Point point = space_.at(swept_++);
      if (!taken_.contains(point)) return point;
    }
    return std::nullopt;
  }

  Point mutated(Point point, std::size_t changes) {
    for (std::size_t i = 0; i < changes; ++i) {
      const std::size_t axis = free_axes_[random_() % free_axes_.size()];
      const u64 shift = 1 + random_() % (extent(axis) - 1);
      point[axis] = narrow<std::uint32_t>((point[axis] + shift) % extent(axis));
    }
    return point;
  }

  /// New points to choose among. Turns alternate between the best point's neighbours, where a
  /// model misses the cliffs and spikes that kernels have, and the whole space.
  std::vector<Point> candidates() {
    if (free_axes_.empty()) return {};
    std::set<Point> found;
    const auto offer = [&](Point point) {
      if (!taken_.contains(point) && !found.contains(point) && space_.contains(point))
        found.insert(std::move(point));
    };
    for (std::size_t i = 0; i < draws; ++i) offer(mutated(trials_.front().point, 1));
    if (++turn_ % 2 == 0 && !found.empty()) return {found.begin(), found.end()};

    for (std::size_t i = 0; i < 2 * draws; ++i)
      offer(mutated(trials_[i % leaders].point, 1 + random_() % 3));
    for (std::size_t i = 0; i < draws; ++i) {
      std::optional<Point> point = space_.sample(random_, steps_per_draw);
      if (!point) break;
      if (!taken_.contains(*point)) found.insert(*std::move(point));
    }
    return {found.begin(), found.end()};
  }

  /// Places in `trials_`. Past what the model can afford: the best, and a random share of the rest.
  std::vector<std::size_t> modelled_trials() {
    const std::size_t size = trials_.size();
    std::vector<std::size_t> chosen;
    for (std::size_t i = 0; i < size && chosen.size() < most_modelled; ++i) {
      if (i < most_modelled / 2 || random_() % (size - i) < most_modelled - chosen.size())
        chosen.push_back(i);
    }
    return chosen;
  }

  /// Speed over the best's.
  float score(std::size_t trial) const {
    return static_cast<float>(trials_.front().seconds / trials_[trial].seconds);
  }

  std::optional<Point> most_promising(const std::vector<Point>& choices) {
    if (choices.empty()) return std::nullopt;
    std::vector<Point> points;
    std::vector<float> scores;
    for (const std::size_t trial : modelled_trials()) {
      points.push_back(trials_[trial].point);
      scores.push_back(score(trial));
    }
    points.insert(points.end(), pending_.begin(), pending_.end());
    model_.fit(features_.of(points), scores);
    const std::vector<double> gains = model_.expected_improvements(features_.of(choices), score(0));
    model_.learn();
    return choices[narrow<std::size_t>(std::ranges::max_element(gains) - gains.begin())];
  }

  SearchSpace space_;
  std::mt19937_64 random_;
  Features features_;
  Model model_;
  std::vector<std::size_t> free_axes_;  // those with more than one value
  std::vector<Trial> trials_;           // fastest first
  std::vector<Point> pending_;
  std::set<Point> taken_;
  u64 turn_ = 0;
  u64 swept_ = 0;  // every listed point before this one is taken
};

Search::Search(const SearchSpace& space, u64 seed)
    : strategy_(std::make_unique<Strategy>(space, seed)) {}

Search::~Search() = default;

std::optional<Point> Search::ask() { return strategy_->ask(); }

void Search::reserve(const Point& point) { strategy_->reserve(point); }

void Search::tell(const Point& point, std::optional<double> seconds) {
  // A timer too coarse for the kernel may read 0, which nothing can be divided by.
  const double time = seconds.value_or(failed);
  strategy_->tell(point, std::isnan(time) ? failed : std::max(time, 1e-12));
}

}  // namespace isotach::tuning
