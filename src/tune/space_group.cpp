#include "tune/space_group.hpp"

#include <algorithm>

namespace isotach::tuning {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto longest_effort = std::chrono::seconds(10);
constexpr u64 steps_per_exception = 32;
constexpr u64 steps_per_callback = 4;
constexpr u64 most_remembered_answers = 4 * mib;

// A walk that has covered this little after this long would take some ten billion steps.
constexpr u64 trial_steps = 1'000'000;
constexpr double least_trial_progress = 1e-4;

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

u64 combinations_of(std::span<const std::size_t> axes,
                    std::span<const expr::Parameter> parameters) {
  u64 product = 1;
  for (const std::size_t axis : axes)
    product = saturating_multiply(product, parameters[axis].values.size());
  return product;
}

Effort::Effort(u64 steps) : steps_(steps), deadline_(Clock::now() + longest_effort) {}

void Effort::spend(u64 steps) {
  steps_ -= std::min(steps, steps_);
  if (++calls_ % 64 == 0 && Clock::now() > deadline_) steps_ = 0;
}

Walk::Walk(const Group& group, std::span<const expr::Parameter> parameters, expr::Names& names,
           Point& point, Effort& effort)
    : group_(group),
      parameters_(parameters),
      names_(names),
      point_(point),
      effort_(effort),
      steps_at_start_(effort.left()) {
  for (const std::size_t axis : group.axes) slots_.push_back(&names.at(parameters[axis].name));
}

Census Walk::take_census(u64 most_places) {
  u64 room = most_remembered_answers;
  for (const std::vector<Condition>& conditions : group_.conditions) {
    for (const Condition& condition : conditions) {
      const u64 cases = combinations_of(condition.axes, parameters_);
      if (cases > room) continue;
      room -= cases;
      answers_[&condition].resize(cases);
    }
  }

  Census census;
  if (visit(0, census, most_places)) census.count = found_;
  const auto& [bound, index] = furthest_;
  if (index < group_.conditions[bound].size())
    census.obstacle = group_.conditions[bound][index].expression.text();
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

bool Walk::evaluate(const Condition& condition) {
  const std::optional<bool> answer = decide(condition.expression, names_);
  effort_.spend(answer.has_value() ? 1 + condition.expression.text().size() / 32
                                   : steps_per_exception);
  return answer.value_or(false);
}

bool Walk::meets(const Condition& condition) {
  const auto table = answers_.find(&condition);
  if (table == answers_.end()) return evaluate(condition);
  std::size_t index = 0;
  for (const std::size_t axis : condition.axes)
    index = index * parameters_[axis].values.size() + point_[axis];
  std::optional<bool>& answer = table->second[index];
  if (!answer.has_value()) answer = evaluate(condition);
  return *answer;
}

bool Walk::passes(std::size_t bound) {
  const std::vector<Condition>& conditions = group_.conditions[bound];
  for (std::size_t index = 0; index < conditions.size(); ++index) {
    if (meets(conditions[index])) continue;
    furthest_ = std::max(furthest_, {bound, index});
    return false;
  }
  if (bound < group_.axes.size() || !group_.is_legal) return true;
  effort_.spend(steps_per_callback);
  furthest_ = {bound, conditions.size()};
  return group_.is_legal(point_);
}

bool Walk::is_hopeless(std::size_t bound) const {
  if (steps_at_start_ - effort_.left() < trial_steps) return false;
  double progress = 1;  // once all that begins with the bound values is done
  for (std::size_t depth = bound; depth-- > 0;)
    progress = (progress + point_[group_.axes[depth]]) / static_cast<double>(extent(depth));
  return progress < least_trial_progress;
}

/// False if it gave up.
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
    bind(bound, place);
    if (effort_.is_spent() || is_hopeless(bound + 1)) return false;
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
