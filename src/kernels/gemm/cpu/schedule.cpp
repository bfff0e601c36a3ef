#include "kernels/gemm/cpu/schedule.hpp"

#include <algorithm>

namespace isotach::kernels::cpu {
namespace {

// Costs, in the multiplications that one core does in the same time.
constexpr double cost_to_move = 16;      // an element, from memory or another core
constexpr double cost_to_meet = 0x1p18;  // waking a thread, or two barriers

/// So many that a slow thread's last piece does not keep the rest waiting long.
constexpr u64 pieces_per_thread = 4;

/// A block of A that meets no more slivers of B than this is not worth packing.
constexpr u64 few_slivers = 8;

double real(u64 count) { return static_cast<double>(count); }

/// The size, in whole `unit`s, of the fewest equal parts of `extent` that are about `most` or less.
u64 even_part(u64 extent, u64 most, u64 unit) {
  return round_up(ceil_div(extent, ceil_div(extent, std::max(most, unit))), unit);
}

class Scheduler {
 public:
  Scheduler(const RowMajorGemm& problem, const Machine& machine, Blocks most)
      : problem_(problem),
        machine_(machine),
        most_(most),
        threads_(threads_for(problem, machine.threads)),
        sum_bytes_(size_of(problem.sum_type())),
        depth_(std::min(problem.k(), even_part(problem.k(), most.k, cache_line / sum_bytes_))),
        keeps_sums_(is_half(problem.c_type()) && depth_ < problem.k()) {}

  Schedule best() const {
    const Schedule apart = with_own_pieces();
    if (threads_ == 1) return apart;
    const Schedule together = with_shared_pieces();
    return overhead(together) < overhead(apart) ? together : apart;
  }

  Schedule with_own_pieces() const {
    u64 columns = most_.n;
    // Only a thread that has the machine to itself, and many blocks to go, gains from L3.
    if (threads_ > 1 || problem_.m() <= most_.m)
      columns = std::min(columns, machine_.caches.l2 / 2 / (depth_ * sum_bytes_));
    Extent piece = even_piece({keeps_sums_ ? 4 * most_.m : problem_.m(), columns});
    const Extent tile = machine_.tile;
    while (threads_ > 1 && count(piece) < pieces_per_thread * threads_) {
      if (piece.columns > tile.columns && piece.columns >= piece.rows) {
        piece.columns = round_up(piece.columns / 2, tile.columns);
      } else if (piece.rows > tile.rows) {
        piece.rows = round_up(piece.rows / 2, tile.rows);
      } else {
        break;
      }
    }
    return with_buffers({.threads = std::min(threads_, count(piece)),
                         .piece = piece,
                         .block_rows = even_part(piece.rows, most_.m, tile.rows)});
  }

 private:
  Schedule with_shared_pieces() const {
    const u64 rows = keeps_sums_ ? std::max<u64>(threads_, 4) * most_.m : problem_.m();
    const Extent piece = even_piece({rows, most_.n});
    // Threads that have whole blocks pack none twice.
    u64 blocks = ceil_div(piece.rows, most_.m);
    if (4 * blocks > threads_) blocks = round_up(blocks, threads_);
    return with_buffers({.threads = threads_,
                         .is_shared = true,
                         .piece = piece,
                         .block_rows = round_up(ceil_div(piece.rows, blocks), machine_.tile.rows)});
  }

  Extent even_piece(Extent most) const {
    return {even_part(problem_.m(), most.rows, machine_.tile.rows),
            even_part(problem_.n(), most.columns, machine_.tile.columns)};
  }

  u64 count(Extent piece) const {
    return problem_.batch() * ceil_div(problem_.m(), piece.rows) *
           ceil_div(problem_.n(), piece.columns);
  }

  Schedule with_buffers(Schedule schedule) const {
    const auto bytes = [&](u64 sums) { return round_up(sums * sum_bytes_, cache_line); };
    const Extent piece = schedule.piece;
    const bool packs_a = is_half(problem_.type) || !is_row_major(problem_.a) ||
                         piece.columns > few_slivers * machine_.tile.columns;
    schedule.depth = depth_;
    // Rows that are an odd number of lines apart fall into different sets of a cache.
    if (packs_a) schedule.block_pitch = (bytes(depth_) | cache_line) / sum_bytes_;
    schedule.block_bytes = bytes(schedule.block_rows * schedule.block_pitch);
    schedule.panel_bytes = bytes(depth_ * piece.columns);
    if (keeps_sums_) schedule.sums_bytes = bytes(piece.rows * piece.columns);
    return schedule;
  }

  /// What each multiplication costs on top of itself.
  double overhead(const Schedule& schedule) const {
    const double rows = real(schedule.piece.rows);
    const double columns = real(schedule.piece.columns);
    if (!schedule.is_shared) return cost_to_move * (1 / rows + 1 / columns);
    // B moves again, to the cores that did not pack it, and A to each thread that shares its block.
    const double sharers = std::max(1.0, real(threads_ * schedule.block_rows) / rows);
    return cost_to_move * (2 / rows + sharers / columns) +
           cost_to_meet * real(threads_) / (rows * columns * real(depth_));
  }

  const RowMajorGemm& problem_;
  const Machine& machine_;
  Blocks most_;
  u64 threads_;
  u64 sum_bytes_;
  u64 depth_;
  bool keeps_sums_;
};

}  // namespace

Blocks blocks_for(const Machine& machine, DType type) {
  const auto [l1, l2, l3] = machine.caches;
  const u64 size = size_of(sum_type_of(type));
  const u64 k = std::clamp<u64>(l1 / 2 / cache_line, 128, 512);
  return {.m = l2 / 3 / (k * size), .n = l3 / 2 / (k * size), .k = k};
}

u64 threads_for(const GemmProblem& problem, u64 most) {
  const double m = real(problem.m());
  const double n = real(problem.n());
  const double cost = real(problem.batch()) * real(problem.k()) * (m * n + cost_to_move * (m + n));
  return static_cast<u64>(std::clamp(cost / cost_to_meet, 1.0, real(most)));
}

Schedule schedule_for(const RowMajorGemm& problem, const Machine& machine, Blocks most) {
  const Extent tile = machine.tile;
  Schedule schedule = Scheduler(problem, machine, most).best();
  while (schedule.scratch_bytes() > problem.scratch_limit) {
    // The longest side is halved, as the nearer a cube the blocks are, the less is packed twice.
    const u64 m = most.m > tile.rows ? most.m : 0;
    const u64 n = most.n > tile.columns ? most.n : 0;
    (most.k > 2 * std::max({m, n, u64{32}}) ? most.k : n > m ? most.n : most.m) /= 2;
    schedule = Scheduler(problem, machine, most).best();
    if (schedule.scratch_bytes() > problem.scratch_limit)
      schedule = Scheduler(problem, machine, most).with_own_pieces();
  }
  return schedule;
}

}  // namespace isotach::kernels::cpu
