#pragma once

#include <compare>

namespace isotach::kernels::ladder {

/// How a rung divides a product among groups and threads: its tuning parameters.
struct Tiles {
  // A group computes block_m x block_n elements of C, from block_k columns of A and rows of B at a
  // time. Each of its threads computes thread_m x thread_n of them.
  int block_m = 1;
  int block_n = 1;
  int block_k = 1;
  int thread_m = 1;
  int thread_n = 1;
  /// Groups that must fit a compute unit. 0 leaves it to the compiler.
  int resident = 0;

  int thread_rows() const { return block_m / thread_m; }
  int thread_columns() const { return block_n / thread_n; }
  int threads() const { return thread_rows() * thread_columns(); }

  friend auto operator<=>(const Tiles&, const Tiles&) = default;
};

}  // namespace isotach::kernels::ladder
