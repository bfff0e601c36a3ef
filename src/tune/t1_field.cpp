#include "tune/t1_field.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace isotach::tuning::t1 {
namespace {

constexpr std::size_t max_items = 1024;
constexpr std::string_view follow_schema = "correct it to follow the T1 schema";

}  // namespace

Field Field::child(const Json& json, std::string place) const {
  Field field(json, *file_);
  field.place_ = std::move(place);
  return field;
}

std::optional<Field> Field::find(std::string_view key) const {
  if (!json_->is_object()) refuse("it is not a JSON object", follow_schema);
  const auto member = json_->find(std::string(key));
  if (member == json_->end() || member->is_null()) return std::nullopt;
  return child(*member, fmt::format("{}{}{}", place_, place_.empty() ? "" : ".", key));
}

Field Field::operator[](std::string_view key) const {
  if (auto member = find(key)) return std::move(*member);
  refuse(fmt::format("{} is missing", key), "add it, or check that this is a T1 file");
}

std::vector<Field> Field::items() const {
  if (!json_->is_array()) return {*this};
  if (json_->size() > max_items)
    refuse(fmt::format("it has more than {} elements", max_items), "make it shorter");
  std::vector<Field> fields;
  for (const Json& item : *json_)
    fields.push_back(child(item, fmt::format("{}[{}]", place_, fields.size())));
  return fields;
}

std::vector<Field> Field::items(std::string_view key) const {
  const auto member = find(key);
  return member ? member->items() : std::vector<Field>{};
}

std::string Field::text() const {
  if (!json_->is_string()) refuse("it is not a string", follow_schema);
  return json_->get<std::string>();
}

std::string Field::identifier() const {
  const auto is_letter = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
  };
  const auto is_letter_or_digit = [&](char c) { return is_letter(c) || (c >= '0' && c <= '9'); };
  std::string name = text();
  if (name.empty() || !is_letter(name[0]) || !std::ranges::all_of(name, is_letter_or_digit))
    refuse(fmt::format("'{:.80}' is not a name", name), "use letters, digits and underscores");
  return name;
}

double Field::number() const {
  if (!json_->is_number()) refuse("it is not a number", follow_schema);
  return json_->get<double>();
}

expr::Expression Field::expression() const {
  const std::string source = json_->is_number_integer() ? json_->dump() : text();
  return blame([&] { return expr::Expression(source); });
}

expr::Value Field::evaluate(const expr::Names& names) const {
  if (!json_->is_string()) return blame([&] { return expr::from_json(*json_); });
  const expr::Expression parsed = expression();
  return blame([&] { return parsed.evaluate(names); });
}

void Field::refuse(std::string_view problem, std::string_view remedy) const {
  throw Error(
      ErrorKind::file,
      fmt::format("'{}'{}{}: {}", file_->string(), place_.empty() ? "" : ", ", place_, problem),
      remedy);
}

void Field::refuse_choice(std::string_view choices) const {
  refuse(fmt::format("'{:.80}' is not supported", text()), fmt::format("use {}", choices));
}

}  // namespace isotach::tuning::t1
