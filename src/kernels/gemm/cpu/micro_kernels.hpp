#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>
#include <tuple>
#include <type_traits>

#include <isotach/dtype.hpp>

#include "base/arithmetic.hpp"

// The innermost loops of the CPU's GEMM, which are compiled once for each instruction set.
namespace isotach::kernels::cpu {

inline constexpr u64 cache_line = 64;

template <class T>
using SumOf = std::conditional_t<Half<T>, f32, T>;

/// A matrix whose rows are contiguous, and start `pitch` elements apart.
template <class T>
struct Rows {
  T* data = nullptr;
  u64 pitch = 0;

  T* operator[](u64 row) const { return data + row * pitch; }
  Rows from(u64 row, u64 column) const { return {(*this)[row] + column, pitch}; }
  Rows<const T> as_const() const { return {data, pitch}; }
};

struct Extent {
  u64 rows = 0;
  u64 columns = 0;
};

/// Makes alpha sum + beta c of a sum, without reading c if beta is 0.
template <Real T>
struct Scaling {
  T alpha = 1;
  T beta = 0;
};

/// No instruction set's tile has more elements.
inline constexpr u64 most_tile_elements = 384;

using Bytes = std::span<const std::byte>;

/// A tile is as much of C as the vector registers hold.
template <Real T>
struct TileProduct {
  Extent extent;  ///< Of `c`. Whole vectors are written, so its last one may reach further.
  u64 depth = 0;
  Rows<const T> a;
  const T* b = nullptr;  ///< A sliver: `depth` aligned rows, each as long as a whole tile's.
  Rows<T> c{};
  Scaling<T> scaling{};
  std::array<Bytes, 2> upcoming{};  ///< What to fetch into L2 meanwhile.
};

/// `dot` takes up to this many rows of each operand.
inline constexpr u64 dot_rows = 4;

/// For matrices of T. None of them reads past the extent that it is given.
template <class T>
struct MicroKernels {
  using Sum = SumOf<T>;

  u64 lanes = 0;  ///< Of sums, in a vector.
  Extent tile;

  void (*multiply)(const TileProduct<Sum>& product) = nullptr;
  /// Widens `from`, and fills the last vector of each row with zeros.
  void (*copy)(Rows<const T> from, Extent extent, Rows<Sum> to) = nullptr;
  /// Widens `from`, whose extent is given, and makes columns of its rows.
  void (*transpose)(Rows<const T> from, Extent extent, Rows<Sum> to) = nullptr;
  /// sums[i][j] is the product of row i of `x` and row j of `y`.
  void (*dot)(Rows<const T> x, Rows<const T> y, Extent extent, u64 depth, Rows<Sum> sums) = nullptr;
  /// Scales as `multiply` does, and rounds to T.
  void (*finish)(Rows<const Sum> sums, Extent extent, Scaling<Sum> scaling, Rows<T> c) = nullptr;
};

struct InstructionSet {
  std::string_view name;
  std::tuple<MicroKernels<f16>, MicroKernels<bf16>, MicroKernels<f32>, MicroKernels<f64>> kernels;
};

/// The best that this processor has.
const InstructionSet& instruction_set();

template <class T>
const MicroKernels<T>& micro_kernels() {
  return std::get<MicroKernels<T>>(instruction_set().kernels);
}

}  // namespace isotach::kernels::cpu
