#include "tune/space_group.hpp"

#include <algorithm>

namespace isotach::tuning {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto longest_effort = std::chrono::seconds(10);
constexpr u64 steps_per_exception = 32;
constexpr u64 steps_per_callback = 4;

/// Nothing if it divides by zero.
std::optional<bool> decide(const expr::Expression& condition, const expr::Names& names) {
  try {
    return expr::is_true(condition.evaluate(names));
  } catch (const Error& error) {
    if (error.problem().find("division by zero") == std::string_view::npos) throw;
    return std::nullopt;
  }
}

}  // namespace

bool holds(const expr::Expression& condition, const expr::Names& names) {
  return decide(condition, names).value_or(false);
}

Effort::Effort(u64 steps) : steps_(steps), deadline_(Clock::now() + longest_effort) {}

void Effort::spend(u64 steps) {
  steps_ -= std::min(steps, steps_);
  if (++calls_ % 64 == 0 && Clock::now() > deadline_) steps_ = 0;
}

Walk::Walk(const Group& group, std::span<const expr::Parameter> parameters, expr::Names& names,
           Point& point, Effort& effort)
    : group_(group), parameters_(parameters), names_(names), point_(point), effort_(effort) {
  for (const std::size_t axis : group.axes) slots_.push_back(&names.at(parameters[axis].name));
}

Census Walk::take_census(u64 most_places) {
  Census census;
  if (visit(0, census, most_places)) census.count = found_;
  const auto& [bound, index] = furthest_;
  if (index < group_.conditions[bound].size())
    census.obstacle = group_.conditions[bound][index].text();
  return census;
}

bool Walk::draw(std::mt19937_64& random) {
  while (!effort_.is_spent() && passes(0)) {
    std::size_t depth = 0;
    while (depth < group_.axes.size() && draw_axis(depth, random)) ++depth;
    if (depth == group_.axes.size()) return true;
  }
  return false;
}

std::size_t Walk::extent(std::size_t depth) const {
  return parameters_[group_.axes[depth]].values.size();
}

void Walk::bind(std::size_t depth, std::size_t place) {
  const std::size_t axis = group_.axes[depth];
  point_[axis] = static_cast<std::uint32_t>(place);
  *slots_[depth] = parameters_[axis].values[place];
  effort_.spend(1);
}

bool Walk::passes(std::size_t bound) {
  const std::vector<expr::Expression>& conditions = group_.conditions[bound];
  for (std::size_t index = 0; index < conditions.size(); ++index) {
    const std::optional<bool> answer = decide(conditions[index], names_);
    effort_.spend(answer.has_value() ? 1 + conditions[index].text().size() / 32
                                     : steps_per_exception);
    if (answer.value_or(false)) continue;
    furthest_ = std::max(furthest_, {bound, index});
    return false;
  }
  if (bound < group_.axes.size() || !group_.is_legal) return true;
  effort_.spend(steps_per_callback);
  furthest_ = {bound, conditions.size()};
  return group_.is_legal(point_);
}

/// False if the effort ran out.
bool Walk::visit(std::size_t bound, Census& census, u64 most_places) {
  if (!passes(bound)) return true;
  if (bound == group_.axes.size()) {
    ++found_;
    if (census.listed > 0 && census.places.size() + bound > most_places) return true;
    for (const std::size_t axis : group_.axes) census.places.push_back(point_[axis]);
    ++census.listed;
    return true;
  }
  for (std::size_t place = 0; place < extent(bound); ++place) {
    if (effort_.is_spent()) return false;
    bind(bound, place);
    if (!visit(bound + 1, census, most_places)) return false;
  }
  return true;
}

bool Walk::draw_axis(std::size_t depth, std::mt19937_64& random) {
  for (std::size_t tries = 0; tries < extent(depth) && !effort_.is_spent(); ++tries) {
    bind(depth, random() % extent(depth));
    if (passes(depth + 1)) return true;
  }
  return false;
}

}  // namespace isotach::tuning
