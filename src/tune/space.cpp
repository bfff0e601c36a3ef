#include "tune/space.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tune/space_group.hpp"

namespace isotach::tuning {
namespace {

constexpr std::size_t most_parameters = 256;
constexpr u64 census_steps = 20'000'000;
constexpr u64 most_listed_places = 8 * mib;

/// The constants, and the first value of each parameter.
expr::Names checked_names(const std::vector<expr::Parameter>& parameters, expr::Names names) {
  if (parameters.size() > most_parameters) {
    throw Error(ErrorKind::invalid_argument,
                fmt::format("there are {} parameters, and at most {} can be tuned",
                            parameters.size(), most_parameters),
                "tune fewer at once");
  }
  for (const auto& [name, values] : parameters) {
    if (values.empty()) {
      throw Error(ErrorKind::invalid_argument,
                  fmt::format("the search space is empty: parameter '{}' has no values", name),
                  "give it at least one");
    }
    if (!names.emplace(name, values.front()).second) {
      throw Error(ErrorKind::invalid_argument, fmt::format("the name '{}' is defined twice", name),
                  "give each parameter a name of its own");
    }
  }
  return names;
}

expr::Expression checked_condition(const std::string& text, const expr::Names& names) {
  expr::Expression condition(text);
  for (const std::string& name : condition.names()) {
    if (names.contains(name)) continue;
    std::vector<std::string_view> known;
    for (const auto& entry : names) known.emplace_back(entry.first);
    throw Error(ErrorKind::invalid_argument,
                fmt::format("the condition '{}' uses the unknown name '{}'", text, name),
                fmt::format("use only these: {}", fmt::join(known, ", ")));
  }
  return condition;
}

/// The parameters that a condition varies with, ascending.
std::vector<std::size_t> axes_of(const expr::Expression& condition,
                                 const std::vector<expr::Parameter>& parameters) {
  std::vector<std::size_t> axes;
  for (std::size_t axis = 0; axis < parameters.size(); ++axis) {
    if (parameters[axis].values.size() > 1 && condition.names().contains(parameters[axis].name))
      axes.push_back(axis);
  }
  return axes;
}

/// Smallest first, so that a huge group cannot use up the effort that the others need.
std::vector<Group> make_groups(const std::vector<expr::Parameter>& parameters,
                               const std::vector<expr::Expression>& conditions,
                               const std::function<bool(const Point&)>& is_legal) {
  // Group 0 takes the conditions that vary with nothing, and all else if there is an `is_legal`,
  // which may look at any parameter.
  std::vector<std::size_t> labels(parameters.size());
  if (!is_legal) std::iota(labels.begin(), labels.end(), 1);
  for (const expr::Expression& condition : conditions) {
    const std::vector<std::size_t> axes = axes_of(condition, parameters);
    for (const std::size_t axis : axes)
      std::ranges::replace(labels, std::size_t{labels[axis]}, std::size_t{labels[axes.front()]});
  }

  std::map<std::size_t, Group> labelled{{0, Group{.is_legal = is_legal}}};
  for (std::size_t axis = 0; axis < labels.size(); ++axis)
    labelled[labels[axis]].axes.push_back(axis);
  for (auto& [label, group] : labelled) group.conditions.resize(group.axes.size() + 1);
  for (const expr::Expression& condition : conditions) {
    const std::vector<std::size_t> axes = axes_of(condition, parameters);
    Group& group = labelled[axes.empty() ? 0 : labels[axes.back()]];
    const auto bound =
        axes.empty() ? 0 : std::ranges::upper_bound(group.axes, axes.back()) - group.axes.begin();
    group.conditions[narrow<std::size_t>(bound)].push_back({condition, axes});
  }

  std::vector<Group> groups;
  for (auto& [label, group] : labelled) groups.push_back(std::move(group));
  std::ranges::stable_sort(
      groups, {}, [&](const Group& group) { return combinations_of(group.axes, parameters); });
  return groups;
}

void copy_member(const Group& group, const Census& census, u64 member, Point& point) {
  u64 next = member * group.axes.size();
  for (const std::size_t axis : group.axes) point[axis] = census.places[next++];
}

Error empty_space(const Census& census) {
  if (!census.obstacle) {
    return {ErrorKind::invalid_argument,
            "the search space is empty: none of its configurations suits this device and problem",
            "give the parameters other values"};
  }
  return {ErrorKind::invalid_argument,
          fmt::format("the search space is empty: the condition '{}' rules out every "
                      "configuration that is left",
                      *census.obstacle),
          "loosen the conditions, or give the parameters more values"};
}

}  // namespace

struct SearchSpace::State {
  std::vector<expr::Parameter> parameters;
  expr::Names names;
  std::vector<expr::Expression> conditions;
  std::function<bool(const Point&)> is_legal;
  std::vector<Group> groups;

  mutable std::mutex mutex;
  mutable std::vector<Census> known_censuses;

  /// One for each group, taken when first needed.
  const std::vector<Census>& censuses() const {
    const std::scoped_lock lock(mutex);
    if (!known_censuses.empty()) return known_censuses;
    expr::Names scratch = names;
    Point point(parameters.size());
    Effort effort(census_steps);
    u64 room = most_listed_places;
    std::vector<Census> taken;
    for (const Group& group : groups) {
      taken.push_back(Walk(group, parameters, scratch, point, effort).take_census(room));
      room -= std::min<u64>(room, taken.back().places.size());
    }
    return known_censuses = std::move(taken);
  }
};

SearchSpace::SearchSpace(std::vector<expr::Parameter> parameters,
                         const std::vector<std::string>& conditions, expr::Names constants,
                         std::function<bool(const Point&)> is_legal) {
  const auto state = std::make_shared<State>();
  state->names = checked_names(parameters, std::move(constants));
  for (const std::string& text : conditions)
    state->conditions.push_back(checked_condition(text, state->names));
  state->groups = make_groups(parameters, state->conditions, is_legal);
  state->parameters = std::move(parameters);
  state->is_legal = std::move(is_legal);
  state_ = state;
}

SearchSpace SearchSpace::of_points(std::vector<expr::Parameter> parameters,
                                   std::vector<Point> points) {
  std::ranges::sort(points);
  points.erase(std::ranges::unique(points).begin(), points.end());
  Census census{.count = points.size(), .listed = points.size()};
  for (const Point& point : points) {
    ensure(point.size() == parameters.size(), "a point does not match its parameters");
    census.places.insert(census.places.end(), point.begin(), point.end());
  }
  const auto members = std::make_shared<const std::vector<Point>>(std::move(points));
  SearchSpace space(std::move(parameters), {}, {}, [members](const Point& point) {
    return std::ranges::binary_search(*members, point);
  });
  space.state_->known_censuses.push_back(std::move(census));
  return space;
}

const std::vector<expr::Parameter>& SearchSpace::parameters() const { return state_->parameters; }

expr::Names SearchSpace::values_at(const Point& point) const {
  expr::Names values;
  for (std::size_t axis = 0; axis < parameters().size(); ++axis)
    values.emplace(parameters()[axis].name, parameters()[axis].values.at(point.at(axis)));
  return values;
}

bool SearchSpace::contains(const Point& point) const {
  const auto is_in_list = [](std::uint32_t place, const expr::Parameter& parameter) {
    return place < parameter.values.size();
  };
  if (!std::ranges::equal(point, parameters(), is_in_list)) return false;
  if (!state_->conditions.empty()) {
    expr::Names names = state_->names;
    for (std::size_t axis = 0; axis < point.size(); ++axis)
      names[parameters()[axis].name] = parameters()[axis].values[point[axis]];
    for (const expr::Expression& condition : state_->conditions)
      if (!holds(condition, names)) return false;
  }
  return !state_->is_legal || state_->is_legal(point);
}

u64 SearchSpace::combinations() const {
  u64 product = 1;
  for (const expr::Parameter& parameter : parameters())
    product = saturating_multiply(product, parameter.values.size());
  return product;
}

std::optional<u64> SearchSpace::count() const {
  u64 product = 1;
  bool is_known = true;
  for (const Census& census : state_->censuses()) {
    product = saturating_multiply(product, census.count.value_or(1));
    is_known = is_known && census.count.has_value();
  }
  return product == 0 || (is_known && product != overflowed) ? std::optional(product)
                                                             : std::nullopt;
}

Point SearchSpace::first() const {
  if (listed() > 0) return at(0);
  for (const Census& census : state_->censuses())
    if (census.count == u64{0}) throw empty_space(census);
  std::mt19937_64 random(combinations());
  if (std::optional<Point> point = sample(random, census_steps)) return *std::move(point);
  throw Error(ErrorKind::invalid_argument,
              "the search space seems empty: millions of tries found no configuration that meets "
              "the conditions",
              "loosen the conditions, or leave out the values that cannot meet them");
}

u64 SearchSpace::listed() const {
  u64 product = 1;
  for (const Census& census : state_->censuses())
    product = saturating_multiply(product, census.listed);
  return product;
}

Point SearchSpace::at(u64 index) const {
  ensure(index < listed(), "a point past the end of a search space");
  const std::vector<Census>& censuses = state_->censuses();
  Point point(parameters().size());
  for (std::size_t g = 0; g < censuses.size(); ++g) {
    copy_member(state_->groups[g], censuses[g], index % censuses[g].listed, point);
    index /= censuses[g].listed;
  }
  return point;
}

std::optional<Point> SearchSpace::sample(std::mt19937_64& random, u64 steps) const {
  const std::vector<Census>& censuses = state_->censuses();
  Point point(parameters().size());
  for (std::size_t g = 0; g < censuses.size(); ++g) {
    const Group& group = state_->groups[g];
    const Census& census = censuses[g];
    if (census.count == census.listed) {
      if (census.listed == 0) return std::nullopt;
      copy_member(group, census, random() % census.listed, point);
    } else {
      expr::Names scratch = state_->names;
      Effort effort(steps);
      if (!Walk(group, parameters(), scratch, point, effort).draw(random)) return std::nullopt;
    }
  }
  return point;
}

}  // namespace isotach::tuning
