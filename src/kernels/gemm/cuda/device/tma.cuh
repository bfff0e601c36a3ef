#pragma once

// Hopper's copy engine, and the barriers in shared memory that it reports to.

/// Made by the host. A kernel takes it as `const __grid_constant__ TensorMap`.
struct alignas(64) TensorMap {
  u64 opaque[16];
};

/// A phase ends when enough threads have arrived and all expected bytes have landed.
struct Barrier {
  u64 state;

  __device__ void initialise(int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(this)),
                 "r"(arrivals));
  }

  __device__ void arrive() {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(this)) : "memory");
  }

  /// At this barrier's twin in another block of the cluster.
  __device__ void arrive_in(u32 block) {
    asm volatile(
        "{ .reg .b32 twin;\n"
        "  mapa.shared::cluster.u32 twin, %0, %1;\n"
        "  mbarrier.arrive.shared::cluster.b64 _, [twin]; }" ::"r"(shared_address(this)),
        "r"(block)
        : "memory");
  }

  __device__ void arrive_expecting(u32 bytes) {
    asm volatile(
        "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(this)),
        "r"(bytes)
        : "memory");
  }

  /// Until the phase of this parity has ended. A new barrier counts as having ended an odd one.
  __device__ void wait(u32 parity) {
    asm volatile(
        "{ .reg .pred ended;\n"
        "again:\n"
        "  mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1;\n"
        "  @!ended bra again; }" ::"r"(shared_address(this)),
        "r"(parity)
        : "memory");
  }
};

/// Shows new barriers to the copy engine and the cluster. A barrier of all threads must follow.
__device__ inline void publish_barriers() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

__device__ inline void synchronise_cluster() {
  asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
}

/// A place in a ring of stages, with the parity of the lap.
template <int stages>
struct RingPlace {
  int stage = 0;
  u32 lap = 0;

  __device__ void advance() {
    if (++stage < stages) return;
    stage = 0;
    lap ^= 1;
  }
};

__device__ inline void prefetch(const TensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map));
}

/// Starts to copy the box whose corner is at these coordinates. What lies outside the matrix
/// becomes zeros, and counts as bytes that have landed.
__device__ inline void copy_box(void* to, const TensorMap& map, int element, int line, int matrix,
                                Barrier& landed) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2, %3, %4}], [%5];" ::"r"(shared_address(to)),
      "l"(&map), "r"(element), "r"(line), "r"(matrix), "r"(shared_address(&landed))
      : "memory");
}

/// The same, to the same place in each of the cluster's blocks that has a bit in `blocks`.
__device__ inline void multicast_box(void* to, const TensorMap& map, int element, int line,
                                     int matrix, Barrier& landed, u16 blocks) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
      ".multicast::cluster [%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(shared_address(to)),
      "l"(&map), "r"(element), "r"(line), "r"(matrix), "r"(shared_address(&landed)), "h"(blocks)
      : "memory");
}
