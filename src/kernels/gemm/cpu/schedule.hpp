#pragma once

#include "base/caches.hpp"
#include "kernels/gemm/cpu/micro_kernels.hpp"
#include "kernels/gemm/problem.hpp"

// How the CPU's GEMM cuts a problem up for the caches and the threads.
namespace isotach::kernels::cpu {

struct Machine {
  Extent tile;  ///< For the problem's type.
  u64 threads = 1;
};

/// A block of A is m x k, and a panel of B is k x n.
struct Blocks {
  u64 m = 0;
  u64 n = 0;
  u64 k = 0;
};

/// The largest blocks that stay in their caches.
Blocks blocks_for(const RowMajorGemm& problem, const Caches& caches);

/// As many of `most` threads as the problem repays.
u64 threads_for(const GemmProblem& problem, u64 most);

/// What a thread may keep on its stack. The smallest blocks fit, so scratch is never needed.
inline constexpr u64 stack_bytes = 32 * kib;

/// C is cut into pieces, each as wide as a panel of B and taken by one thread.
struct Schedule {
  u64 threads = 1;
  /// Whether threads that run out of pieces take blocks of those that others have.
  bool is_helped = false;
  Extent piece;
  u64 pieces = 0;  ///< In the whole batch.
  u64 block_rows = 0;
  u64 depth = 0;        ///< Of a block and a panel.
  u64 block_pitch = 0;  ///< 0 if A is read where it lies.

  /// Each is whole cache lines. A piece has sums of its own only if C is too narrow to hold them.
  u64 block_bytes = 0;
  u64 panel_bytes = 0;
  u64 sums_bytes = 0;

  u64 thread_bytes() const { return block_bytes + panel_bytes + sums_bytes; }
  bool is_on_stack() const { return thread_bytes() <= stack_bytes; }
  u64 scratch_bytes() const { return is_on_stack() ? 0 : threads * thread_bytes(); }
};

/// Its blocks are no larger than `most`, but for rounding up to tiles, and smaller if the problem's
/// limit on scratch asks for that.
Schedule schedule_for(const RowMajorGemm& problem, const Machine& machine, Blocks most);

}  // namespace isotach::kernels::cpu
