#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "expr/expression.hpp"
#include "tune/space.hpp"

namespace isotach::tuning {

/// Whether a condition holds. One that divides by zero does not; any other error is thrown.
bool holds(const expr::Expression& condition, const expr::Names& names);

u64 combinations_of(std::span<const std::size_t> axes, std::span<const expr::Parameter> parameters);

/// A bound on work. It is counted in steps, each about one short condition, so that results repeat
/// on any machine. The clock is a backstop for conditions that are very slow to evaluate.
class Effort {
 public:
  explicit Effort(u64 steps);

  void spend(u64 steps);
  u64 left() const { return steps_; }
  bool is_spent() const { return steps_ == 0; }

 private:
  u64 steps_;
  u64 calls_ = 0;
  std::chrono::steady_clock::time_point deadline_;
};

struct Condition {
  expr::Expression expression;
  std::vector<std::size_t> axes;  ///< The parameters that it varies with, ascending.
};

/// Parameters that conditions tie to each other. A space is the product of its groups, so each is
/// counted, listed and sampled by itself.
struct Group {
  std::vector<std::size_t> axes{};  ///< Places among the space's parameters, ascending.
  /// At [n], those that can be decided once the first n axes have values.
  std::vector<std::vector<Condition>> conditions{};
  std::function<bool(const Point&)> is_legal{};
};

/// What a walk through a group found.
struct Census {
  std::optional<u64> count{};  ///< Nothing if the walk was cut short.
  u64 listed = 0;              ///< How many members, from the first on, are in `places`.
  std::vector<std::uint32_t> places{};
  std::optional<std::string> obstacle{};  ///< The last condition reached, unless `is_legal` was.
};

/// Gives a group's axes values in turn, and turns back as soon as a condition fails.
class Walk {
 public:
  /// `names` holds the constants and some value for every parameter.
  Walk(const Group& group, std::span<const expr::Parameter> parameters, expr::Names& names,
       Point& point, Effort& effort);

  /// Counts the members, and lists as many as fit in `most_places`.
  Census take_census(u64 most_places);

  /// Leaves a random member in the point, unless the effort runs out first.
  bool draw(std::mt19937_64& random);

 private:
  std::size_t extent(std::size_t depth) const;
  void bind(std::size_t depth, std::size_t place);
  bool evaluate(const Condition& condition);
  bool meets(const Condition& condition);
  bool passes(std::size_t bound);
  bool is_hopeless(std::size_t bound) const;
  bool visit(std::size_t bound, Census& census, u64 most_places);
  bool draw_axis(std::size_t depth, std::mt19937_64& random);

  const Group& group_;
  std::span<const expr::Parameter> parameters_;
  const expr::Names& names_;
  Point& point_;
  Effort& effort_;
  std::vector<expr::Value*> slots_;                 // each axis's value in `names_`
  std::pair<std::size_t, std::size_t> furthest_{};  // in `Group::conditions`, of those that failed
  u64 found_ = 0;
  u64 steps_at_start_;
  /// By the values of a condition's own axes, for those that a census meets again and again.
  std::map<const Condition*, std::vector<std::optional<bool>>> answers_;
};

}  // namespace isotach::tuning
