#include "tune/search_features.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace isotach::tuning {
namespace {

using Table = std::vector<float>;

/// Each value's place in ascending order, from 0 to 1. Empty unless all are numbers.
Table ranks(const expr::Value::List& values) {
  std::vector<double> numbers;
  for (const expr::Value& value : values) {
    if (const auto* integer = std::get_if<std::int64_t>(&value.data))
      numbers.push_back(static_cast<double>(*integer));
    else if (const auto* real = std::get_if<double>(&value.data);
             real != nullptr && !std::isnan(*real))
      numbers.push_back(*real);
    else
      return {};
  }
  std::vector<double> sorted = numbers;
  std::ranges::sort(sorted);
  Table table;
  for (const double number : numbers) {
    const auto rank = std::ranges::lower_bound(sorted, number) - sorted.begin();
    table.push_back(static_cast<float>(rank) / static_cast<float>(sorted.size() - 1));
  }
  return table;
}

/// A function of each value. Empty unless all are positive integers, as sizes are.
Table of_sizes(const expr::Value::List& values, float (*function)(u64)) {
  Table table;
  for (const expr::Value& value : values) {
    const auto* integer = std::get_if<std::int64_t>(&value.data);
    if (integer == nullptr || *integer <= 0) return {};
    table.push_back(function(static_cast<u64>(*integer)));
  }
  return table;
}

float is_power_of_two(u64 size) { return std::has_single_bit(size) ? 1 : 0; }
float logarithm(u64 size) { return std::log2(static_cast<float>(size)); }

float spread(const Table& table) {
  return table.empty() ? 0 : std::ranges::max(table) - std::ranges::min(table);
}

}  // namespace

Features::Features(const std::vector<expr::Parameter>& parameters) {
  const auto add = [&](std::size_t axis, const Table& table) {
    if (spread(table) > 0) features_.push_back({{axis, table}});
  };
  std::vector<Term> logarithms;
  for (std::size_t axis = 0; axis < parameters.size(); ++axis) {
    const expr::Value::List& values = parameters[axis].values;
    Table identities(values.size());
    std::iota(identities.begin(), identities.end(), 0.0F);
    add(axis, identities);
    if (values.size() <= 2) continue;
    add(axis, ranks(values));
    add(axis, of_sizes(values, is_power_of_two));
    if (Table table = of_sizes(values, logarithm); spread(table) > 0)
      logarithms.push_back({axis, std::move(table)});
  }

  // Threads in a group, and the sides and area of a tile, are products of two sizes. Those that
  // belong together tend to be declared close together.
  constexpr std::size_t reach = 2;
  for (std::size_t i = 0; i < logarithms.size(); ++i) {
    for (std::size_t j = i + 1; j < logarithms.size() && j <= i + reach; ++j) {
      std::vector<Term> product{logarithms[i], logarithms[j]};
      const float range = spread(product[0].by_place) + spread(product[1].by_place);
      for (Term& term : product)
        for (float& value : term.by_place) value /= range;
      features_.push_back(std::move(product));
    }
  }
}

Matrix Features::of(std::span<const Point> points) const {
  Matrix matrix(features_.size(), points.size());
  for (std::size_t f = 0; f < features_.size(); ++f) {
    for (const auto& [axis, by_place] : features_[f])
      for (std::size_t p = 0; p < points.size(); ++p) matrix[f][p] += by_place[points[p][axis]];
  }
  return matrix;
}

}  // namespace isotach::tuning
