// GEMM on Hopper's tensor cores. One thread has the copy engine fill a ring of stages, and one or
// two warpgroups multiply straight from them, each taking some of a tile's rows.
//
// Constants: those of a Product and of the files below; stages, consumers, a_in_registers and
// defers_stores; and `multiply_add`, which is the wgmma instruction for tile_n.

#include "wgmma_operand.cuh"
#include "wgmma_results.cuh"

constexpr int warpgroup = 128;
constexpr int consumer_warps = consumers * warpgroup / 32;
constexpr int instructions = tile_k / instruction_k;
constexpr int parts = has_low_parts ? 2 : 1;
static_assert(threads == (1 + consumers) * warpgroup && tile_m == consumers * strips * 64);

using ATile = OperandTile<tile_m, a_along_k, cluster_n>;
using BTile = OperandTile<tile_n, b_along_k, cluster_m>;

struct Stage {
  ATile a[parts];
  BTile b[parts];
};

struct Shared {
  Stage ring[stages];
  Staging staging[consumer_warps];
  Barrier filled[stages];
  Barrier emptied[stages];  ///< By every block of the cluster, since a copy may go to them all.
};

__device__ inline void produce(const WgmmaArguments& gemm, const Operand& a, const Operand& b,
                               Shared& shared) {
  prefetch(a.map);
  prefetch(b.map);
  Schedule schedule(gemm);
  RingPlace<stages> place;
  for (int wave = 0; !schedule.is_done(); ++wave) {
    const Tile tile = schedule.take();
    if (wave == 0) wait_for_previous_kernel();
    // The low parts follow all the high ones.
    const auto matrix = [&](const Strides& strides, int part) {
      return strides.matrix == 0 ? part : part * gemm.batch + tile.matrix;
    };
    const int bytes =
        parts * (ATile::bytes_for(a.lines - tile.row) + BTile::bytes_for(b.lines - tile.column));
#pragma unroll 1
    for (int step = 0; step < tile.steps; ++step, place.advance()) {
      Stage& stage = shared.ring[place.stage];
      Barrier& filled = shared.filled[place.stage];
      // Every other wave starts where the last one ended, with what L2 still holds.
      const int k = tile.first_k + (wave % 2 != 0 ? tile.steps - 1 - step : step) * tile_k;
      shared.emptied[place.stage].wait(place.lap ^ 1);
      filled.arrive_expecting(bytes);
#pragma unroll
      for (int part = 0; part < parts; ++part) {
        stage.a[part].fetch(a, tile.row, k, matrix(gemm.a, part), filled);
        stage.b[part].fetch(b, tile.column, k, matrix(gemm.b, part), filled);
      }
    }
  }
  // The block's memory must stay for as long as another block may arrive at its barriers.
  if constexpr (cluster_size > 1) {
    for (int i = 0; i < stages; ++i, place.advance())
      shared.emptied[place.stage].wait(place.lap ^ 1);
  }
}

/// Keeps the compiler from touching the sums across this point: it cannot see wgmma use them.
__device__ inline void pin(Sums& sums) {
#pragma unroll
  for (auto& strip : sums) {
#pragma unroll
    for (f32& sum : strip) asm volatile("" : "+f"(sum)::"memory");
  }
}

__device__ inline void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

__device__ inline void commit_products() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int unfinished>
__device__ inline void wait_for_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(unfinished) : "memory");
}

/// One warpgroup's end of the ring.
class Consumer {
 public:
  __device__ Consumer(Shared& shared, int first_strip)
      : shared_(shared), first_strip_(first_strip) {}

  /// Starts a tile's products, and calls `meanwhile(step)` while each step's run.
  template <class Meanwhile>
  __device__ void start(const Tile& tile, Sums& sums, const Meanwhile& meanwhile) {
    for (int step = 0; step < tile.steps; ++step) {
      const Stage& stage = shared_.ring[place_.stage];
      shared_.filled[place_.stage].wait(place_.lap);
      if constexpr (a_in_registers) {
        multiply_through_registers(sums, stage.a[0], stage.b[0], step != 0);
      } else if constexpr (has_low_parts) {
        begin_products();
        multiply(fresh_, stage.a[0], stage.b[0], false);
        commit_products();
        multiply(cross_, stage.a[1], stage.b[0], step != 0);
        multiply(cross_, stage.a[0], stage.b[1], true);
      } else {
        begin_products();
        multiply(sums, stage.a[0], stage.b[0], step != 0);
      }
      commit_products();
      if constexpr (a_in_registers) {
        // The registers are needed again at once. The other warpgroup fills the gap.
        wait_for_products<0>();
        release(place_.stage);
      } else {
        wait_for_products<1>();
        if (step != 0) release(last_stage_);
      }
      if constexpr (has_low_parts) add(sums, fresh_, 1, step != 0);
      last_stage_ = place_.stage;
      place_.advance();
      meanwhile(step);
    }
  }

  __device__ void finish(Sums& sums) {
    wait_for_products<0>();
    if constexpr (!a_in_registers) release(last_stage_);
    if constexpr (has_low_parts) add(sums, cross_, 1.0F / 2048, true);
    pin(sums);
  }

  /// Lets a tile go by, of which this warpgroup's rows are all outside C.
  __device__ void skip(const Tile& tile) {
    for (int step = 0; step < tile.steps; ++step, place_.advance()) {
      shared_.filled[place_.stage].wait(place_.lap);
      __syncwarp();
      release(place_.stage);
    }
  }

 private:
  template <class A>
  __device__ void multiply(Sums& sums, const A& a, const BTile& b, bool accumulates) const {
#pragma unroll
    for (int nth = 0; nth < instructions; ++nth) {
#pragma unroll
      for (int strip = 0; strip < strips; ++strip) {
        multiply_add(sums[strip], a.descriptor(first_strip_ + strip, nth), b.descriptor(0, nth),
                     accumulates || nth != 0);
      }
    }
  }

  template <class A>
  __device__ void multiply_through_registers(Sums& sums, const A& a, const BTile& b,
                                             bool accumulates) const {
    u32 fragments[instructions][strips][4];
#pragma unroll
    for (int i = 0; i < instructions * strips; ++i)
      a.load_fragment(fragments[i / strips][i % strips], first_strip_ + i % strips, i / strips);
    begin_products();
#pragma unroll
    for (int i = 0; i < instructions * strips; ++i) {
      multiply_add(sums[i % strips], fragments[i / strips][i % strips], b.descriptor(0, i / strips),
                   accumulates || i >= strips);
    }
  }

  /// Tensor cores truncate as they add. These additions round.
  __device__ static void add(Sums& sums, Sums& more, f32 scale, bool accumulates) {
    pin(more);
#pragma unroll
    for (int strip = 0; strip < strips; ++strip) {
#pragma unroll
      for (int i = 0; i < tile_n / 2; ++i)
        sums[strip][i] = fmaf(more[strip][i], scale, accumulates ? sums[strip][i] : 0);
    }
    pin(sums);
  }

  __device__ void release(int stage) const {
    const int lane = threadIdx.x % 32;
    if (lane >= cluster_size) return;
    cluster_size == 1 ? shared_.emptied[stage].arrive() : shared_.emptied[stage].arrive_in(lane);
  }

  Shared& shared_;
  int first_strip_;
  RingPlace<stages> place_;
  int last_stage_ = 0;
  // With low parts: one step's products of the high parts, and all of those of a high and a low.
  Sums fresh_;
  Sums cross_;
};

/// `warp` counts the consumers' warps.
__device__ inline void consume(const WgmmaArguments& gemm, Shared& shared, int warp, Result* c,
                               f32 alpha, f32 beta) {
  const int first_strip = warp / 4 * strips;
  Consumer consumer(shared, first_strip);
  Results results(gemm, c, shared.staging[warp], first_strip * 64 + warp % 4 * chunk_rows);
  Schedule schedule(gemm);
  Tile next = schedule.take();
  Sums sums;
  wait_for_previous_kernel();
  for (bool is_last = false; !is_last;) {
    const Tile tile = next;
    is_last = schedule.is_done();
    if (tile.row + first_strip * 64 >= gemm.m || tile.column >= gemm.n) {
      consumer.skip(tile);
      next = schedule.take();
      continue;
    }

    const Results::Corner corner = results.corner_of(tile);
    const auto exchange = [&](int chunk) {
      if (!defers_stores || chunk >= chunks) return;
      results.store(chunk);
      results.fetch_old(chunk, corner);
    };
    consumer.start(tile, sums, [&](int step) {
      if (step == 0) next = schedule.take();  // here, its divisions keep no tensor core waiting
      exchange(step);
    });
#pragma unroll 1
    for (int chunk = tile.steps; chunk < chunks; ++chunk) exchange(chunk);
    consumer.finish(sums);

    if constexpr (defers_stores) {
      // The usual case is worth a copy of the code: tensor cores wait for this.
      alpha == 1 ? results.hold(sums, corner, 1, beta) : results.hold(sums, corner, alpha, beta);
    } else {
      results.fetch_old_and_hold(sums, corner, alpha, beta);
      results.store_all();
    }
  }
  if constexpr (defers_stores) results.store_all();
}

extern "C" __global__ __launch_bounds__(threads, 1) __cluster_dims__(cluster_size) void wgmma(
    const __grid_constant__ WgmmaArguments gemm, const __grid_constant__ TensorMap a,
    const __grid_constant__ TensorMap a_edge, const __grid_constant__ TensorMap b,
    const __grid_constant__ TensorMap b_edge, Result* c, f32 alpha, f32 beta) {
  extern __shared__ Shared memory[];
  Shared& shared = memory[0];
  if (threadIdx.x < stages) {
    shared.filled[threadIdx.x].initialise(1);
    shared.emptied[threadIdx.x].initialise(consumer_warps * cluster_size);
    publish_barriers();
  }
  __syncthreads();
  if constexpr (cluster_size > 1) synchronise_cluster();

  // The shuffle tells the compiler that this is the same for a whole warp.
  const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0);
  if (warp < consumer_warps) {
    if constexpr (consumers == 2) asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    consume(gemm, shared, warp, c, alpha, beta);
  } else {
    if constexpr (consumers == 2) asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    if (threadIdx.x == consumer_warps * 32)
      produce(gemm, {a, a_edge, gemm.m}, {b, b_edge, gemm.n}, shared);
  }
}
