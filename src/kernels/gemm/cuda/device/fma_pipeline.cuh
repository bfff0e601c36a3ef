#pragma once

// The ring of stages in shared memory that the fma kernel's tiles of A and B pass through.

#include "fma_copier.cuh"

/// The stages, and at the end each team's sums.
extern __shared__ __align__(128) f32 shared[];

/// True in one lane of the warp, in a way that lets the compiler know that there is only one.
__device__ inline bool is_elected() {
  u32 elected;
  asm volatile("{ .reg .pred p; elect.sync _|p, ~0; selp.u32 %0, 1, 0, p; }" : "=r"(elected));
  return elected != 0;
}

/// Keeps `stages - 1` tiles of each operand on their way to shared memory.
template <class A, class B, class ACopier, class BCopier>
class Pipeline {
 public:
  static constexpr int stage_size = A::size + B::size;

  __device__ Pipeline(const ACopier& a, const BCopier& b, int first_k, int depth)
      : a_(a), b_(b), k_(first_k), end_(first_k + depth) {
    if constexpr (box_bytes != 0) {
      if (threadIdx.x == 0) {
#pragma unroll
        for (int stage = 0; stage < stages; ++stage) landed(stage).initialise(1);
        publish_barriers();
      }
      __syncthreads();
    }
    wait_for_previous_kernel();
#pragma unroll 1
    for (int stage = 0; stage < stages - 1; ++stage) fill(stage);
  }

  /// Waits for the next stage, whose number it returns, and starts to refill the one before.
  __device__ int next() {
    if constexpr (threads_copy) wait_for_copies<stages - 2>();
    __syncthreads();
    const int stage = place_.stage;
    fill(stage == 0 ? stages - 1 : stage - 1);
    if constexpr (box_bytes != 0) landed(stage).wait(place_.lap);
    place_.advance();
    return stage;
  }

 private:
  static constexpr int box_bytes = ACopier::box_bytes + BCopier::box_bytes;
  static constexpr bool threads_copy = ACopier::box_bytes == 0 || BCopier::box_bytes == 0;

  __device__ static Barrier& landed(int stage) {
    __shared__ Barrier barriers[stages];
    return barriers[stage];
  }

  __device__ void fill(int stage) {
    if (k_ < end_) {
      f32* a_to = shared + stage * stage_size;
      f32* b_to = a_to + A::size;
      if constexpr (box_bytes != 0) {
        if (is_first_warp_ && is_elected()) {
          landed(stage).arrive_expecting(box_bytes);
          if constexpr (ACopier::box_bytes != 0) a_.copy_box_at(a_to, k_, landed(stage));
          if constexpr (BCopier::box_bytes != 0) b_.copy_box_at(b_to, k_, landed(stage));
        }
      }
      if constexpr (ACopier::box_bytes == 0) a_.copy_next(a_to, end_ - k_);
      if constexpr (BCopier::box_bytes == 0) b_.copy_next(b_to, end_ - k_);
    }
    if constexpr (threads_copy) commit_copies();
    k_ += tile_k;
  }

  ACopier a_;
  BCopier b_;
  int k_;
  int end_;
  bool is_first_warp_ = __shfl_sync(~0U, threadIdx.x, 0) == 0;
  RingPlace<stages> place_;
};
