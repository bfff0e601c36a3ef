#pragma once

#include <memory>
#include <optional>

#include "base/pinned.hpp"
#include "tune/space.hpp"

namespace isotach::tuning {

/// Proposes points, and learns from their times. Given long enough it proposes every one.
class Search : Pinned {
 public:
  Search(const SearchSpace& space, u64 seed);
  ~Search() override;

  /// A point of the space that was never asked for or told of; nothing once there is none left.
  /// (In a space too large to list, nothing means that sampling finds no more.)
  /// Many may be asked for before any is told of, since compiling runs ahead of timing.
  std::optional<Point> ask();

  /// Marks a point as taken by the caller, such as the default, so that `ask` passes over it.
  void reserve(const Point& point);

  /// Nothing for `seconds` means that it failed. The point need not have come from `ask`.
  void tell(const Point& point, std::optional<double> seconds);

 private:
  class Strategy;

  std::unique_ptr<Strategy> strategy_;
};

}  // namespace isotach::tuning
