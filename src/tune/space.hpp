#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "base/arithmetic.hpp"
#include "expr/value.hpp"

namespace isotach::tuning {

/// A configuration: for each parameter, the place of its value in its list.
using Point = std::vector<std::uint32_t>;

/// Every combination of some parameters' values that meets some conditions. It is never listed
/// unless it is small, so it may be of any size.
class SearchSpace {
 public:
  /// `conditions` are expressions over the parameters and `constants`; `is_legal` is one more.
  /// Throws for a name that is unknown or repeated, and for a parameter with no values.
  SearchSpace(std::vector<expr::Parameter> parameters, const std::vector<std::string>& conditions,
              expr::Names constants = {}, std::function<bool(const Point&)> is_legal = {});

  /// Just these points, however few of the combinations they are.
  static SearchSpace of_points(std::vector<expr::Parameter> parameters, std::vector<Point> points);

  const std::vector<expr::Parameter>& parameters() const;
  expr::Names values_at(const Point& point) const;
  bool contains(const Point& point) const;

  /// Without the conditions. Saturates: see `overflowed`.
  u64 combinations() const;

  /// With them; nothing if that would take more than a few seconds to find out.
  std::optional<u64> count() const;

  /// The first that meets the conditions, with the last parameter varying fastest, or any one if
  /// that is too slow to find. Throws, saying which condition is to blame, if there is none.
  Point first() const;

  /// How many points `at` can give: all of them, unless the space is too large to list.
  u64 listed() const;
  Point at(u64 index) const;

  /// A random point; nothing if none turns up in about `steps` evaluations of a condition.
  std::optional<Point> sample(std::mt19937_64& random, u64 steps) const;

 private:
  struct State;

  std::shared_ptr<const State> state_;
};

}  // namespace isotach::tuning
