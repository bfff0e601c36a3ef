#pragma once

// Copies from global to shared memory that pass no register and that the thread does not wait for.
// From sm_80 on. `to` comes from shared_address, and both ends are aligned to `bytes`: 4, 8 or 16.

/// Reads only the first `valid_bytes`, and writes zeros for the rest. If that is 0, `from` may
/// point anywhere.
template <int bytes>
__device__ inline void copy_async(u32 to, const void* from, int valid_bytes = bytes) {
  static_assert(bytes == 4 || bytes == 8 || bytes == 16);
  if constexpr (bytes == 16) {  // Only this size can bypass the first-level cache.
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from),
                 "r"(valid_bytes));
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(to), "l"(from), "n"(bytes),
                 "r"(valid_bytes));
  }
}

/// Makes a group of the thread's copies since the last call. An empty group counts too.
__device__ inline void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

/// Waits for all but the thread's latest `pending` groups. Other threads see them after a barrier.
template <int pending>
__device__ inline void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory");
}
