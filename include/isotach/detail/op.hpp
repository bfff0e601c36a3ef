#pragma once

#include <cstdint>

#include <isotach/detail/type.hpp>

// The vocabulary that the kernel language shares with the IR behind it.
namespace isotach::detail {

// clang-format off
enum class Op : std::uint8_t {
  // Values that need no statement
  constant, parameter, builtin,
  add, subtract, multiply, divide, remainder, negate,
  bit_and, bit_or, bit_xor, bit_not, shift_left, shift_right,
  less, less_equal, greater, greater_equal, equal, not_equal,
  logical_and, logical_or, logical_not, select,
  min, max, abs, floor, sqrt, exp, log, fma,
  cast, bitcast, widen, narrow, pack, splat, lane,
  load,
  // Values that stay where the author put them
  let, loop_index, subgroup_sum, subgroup_shuffle_xor, atomic_add, atomic_min, atomic_max,
  // Statements
  declare, store, barrier, comment, branch, loop,
  fragment, fragment_fill, fragment_multiply_add, fragment_load, fragment_store,
};

enum class Builtin : std::uint8_t {
  thread_x, thread_y, thread_z,
  group_x, group_y, group_z,
  group_count_x, group_count_y, group_count_z,
  subgroup_lane, subgroup_size, subgroup_index,
};
// clang-format on

/// Its place in C += A B.
enum class FragmentRole : std::uint8_t { a, b, c };

}  // namespace isotach::detail

namespace isotach::lang {

/// A hint to the device's compiler about a FOR loop. WGSL has no way to pass it on.
enum class Unroll : std::uint8_t { automatic, always, never };

/// What a subgroup multiplies at once: an m x k matrix by a k x n one.
struct FragmentShape {
  int m = 0;
  int n = 0;
  int k = 0;
  int subgroup_size = 0;

  friend bool operator==(const FragmentShape&, const FragmentShape&) = default;
};

}  // namespace isotach::lang
