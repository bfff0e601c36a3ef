#pragma once

#include <cstddef>
#include <vector>

#include <fmt/format.h>

#include <isotach/lang.hpp>

#include "kernels/gemm/tiling.hpp"

// What a thread of the tiled GEMM keeps in registers. All of it prints as named scalars and
// vectors: under WebGPU's checks a private array lands in memory, and costs half the speed or more.
namespace isotach::kernels {

/// What one thread multiplies at one k: its rows of A and its columns of B.
template <Real T>
struct Fragments {
  using Quads = std::vector<lang::Val<lang::Vec<T, quad>>>;

  Quads a;
  Quads b;

  static lang::Val<T> element(const Quads& quads, int index) {
    return quads[static_cast<std::size_t>(index / quad)][index % quad];
  }
};

/// Fragments that one pass of a loop reads and the next multiplies.
template <Real T>
class CarriedFragments {
 public:
  explicit CarriedFragments(const Fragments<T>& first) {
    for (const auto& value : first.a) a_.emplace_back(fmt::format("a{}_ahead", a_.size()), value);
    for (const auto& value : first.b) b_.emplace_back(fmt::format("b{}_ahead", b_.size()), value);
  }

  Fragments<T> get() const {
    Fragments<T> now;
    for (const auto& x : a_) now.a.push_back(lang::let(fmt::format("a{}_now", now.a.size()), x));
    for (const auto& x : b_) now.b.push_back(lang::let(fmt::format("b{}_now", now.b.size()), x));
    return now;
  }

  void set(const Fragments<T>& next) {
    for (std::size_t i = 0; i < a_.size(); ++i) a_[i] = next.a[i];
    for (std::size_t i = 0; i < b_.size(); ++i) b_[i] = next.b[i];
  }

 private:
  std::vector<lang::Var<lang::Vec<T, quad>>> a_;
  std::vector<lang::Var<lang::Vec<T, quad>>> b_;
};

/// A thread's part of C, in vectors of `lanes` columns.
template <Real T>
class Sums {
 public:
  Sums(int rows, int columns, int lanes) : rows_(rows), columns_(columns), lanes_(lanes) {
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; column += lanes) {
        sums_.emplace_back(fmt::format("c{}_{}", row, column), lang::splat(T{0}, lanes));
      }
    }
  }

  void add_outer_product(const Fragments<T>& fragments) {
    for (int row = 0; row < rows_; ++row) {
      for (int step = 0; step < columns_; step += lanes_) {
        // Back and forth, so that each product shares an operand with the one before it, which
        // NVIDIA's cores then keep instead of reading it again.
        const int column = row % 2 == 0 ? step : columns_ - lanes_ - step;
        const auto b = lang::pack(
            lanes_, [&](int lane) { return Fragments<T>::element(fragments.b, column + lane); });
        auto& sum = sums_[index(row, column)];
        sum = fma(Fragments<T>::element(fragments.a, row), b, sum);
      }
    }
  }

  /// `lanes` neighbouring sums of one row.
  lang::Val<lang::Vec<T>> get(int row, int column, int lanes) const {
    if (lanes == lanes_) return sums_[index(row, column)];
    return lang::pack(lanes, [&](int lane) {
      return sums_[index(row, column + lane)][(column + lane) % lanes_];
    });
  }

 private:
  std::size_t index(int row, int column) const {
    return static_cast<std::size_t>((row * columns_ + column) / lanes_);
  }

  int rows_;
  int columns_;
  int lanes_;
  std::vector<lang::Var<lang::Vec<T>>> sums_;
};

}  // namespace isotach::kernels
