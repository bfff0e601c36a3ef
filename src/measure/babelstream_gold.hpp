#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "measure/babelstream.hpp"
#include "measure/stream_fixture.hpp"

// BabelStream's three arrays, and what its rounds should make of them.
namespace isotach::babelstream {

enum Array : std::uint8_t { a, b, c, sums };
inline constexpr std::array<const char*, 4> array_names{"a", "b", "c", "sum"};
inline constexpr std::array<double, 3> start_values{0.1, 0.2, 0};

/// The arrays that are an operation's out, x and y.
using Wiring = std::array<Array, 3>;

constexpr Wiring wiring_of(StreamOp op) {
  if (op == StreamOp::copy) return {c, a, a};
  if (op == StreamOp::mul) return {b, c, c};
  if (op == StreamOp::add) return {c, a, b};
  return op == StreamOp::dot ? Wiring{sums, a, b} : Wiring{a, b, c};
}

/// What every element of each array should hold, and the sum.
template <Real T>
class Gold {
 public:
  explicit Gold(const Settings& settings)
      : size_(static_cast<double>(settings.size)),
        // BabelStream's 100 epsilon, and room for a fused multiply-add to drift from ours.
        tolerance_(
            std::min((100 + 2 * static_cast<double>(settings.rounds)) * Range::epsilon(), 0.01)) {
    for (const Array array : {a, b, c}) values_[array] = static_cast<T>(start_values[array]);
  }

  void apply(StreamOp op) {
    const Wiring wiring = wiring_of(op);
    const auto s = static_cast<T>(stream_scale);
    const T x = values_[wiring[1]];
    const T y = values_[wiring[2]];
    T& out = values_[wiring[0]];
    if (op == StreamOp::copy) out = x;
    if (op == StreamOp::mul) out = s * x;
    if (op == StreamOp::add) out = x + y;
    if (op == StreamOp::triad) out = x + s * y;
    if (op == StreamOp::nstream) out += x + s * y;
    if (op == StreamOp::dot) out = static_cast<T>(double{x} * double{y} * size_);
  }

  double expected(Array array) const { return values_[array]; }

  /// Many rounds take the values out of T's range, where devices differ and nothing can be asked.
  double allowed(Array array) const {
    constexpr double long_sum = std::same_as<T, f32> ? 1e-3 : 1e-8;
    const double value = expected(array);
    const double relative = array == sums ? 2 * tolerance_ + long_sum : tolerance_;
    if (value * (1 + relative) >= Range::max()) return std::numeric_limits<double>::infinity();
    const double smallest = Range::min() * (array == sums ? size_ : 16);
    return value * (1 - relative) < smallest ? 2 * smallest : value * relative;
  }

 private:
  using Range = std::numeric_limits<T>;

  double size_;
  double tolerance_;
  std::array<T, 4> values_{};
};

inline bool is_within(double actual, double expected, double allowed) {
  return actual == expected || std::abs(actual - expected) <= allowed;
}

}  // namespace isotach::babelstream
