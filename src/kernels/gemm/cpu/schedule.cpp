#include "kernels/gemm/cpu/schedule.hpp"

#include <algorithm>
#include <bit>

#include "kernels/estimates.hpp"

namespace isotach::kernels::cpu {
namespace {

// Costs, in the multiplications that one core does in the same time.
constexpr double cost_to_move = 16;      // an element, from memory
constexpr double cost_to_wake = 0x1p18;  // a thread
constexpr double cost_to_join = 0x1p22;  // a thread at its pass, and fetch the panel that it has

/// A block of A that meets no more slivers of B than this is not worth packing.
constexpr u64 few_slivers = 8;

/// Of so much of C, for each step along k.
double cost_of(Extent extent) {
  const double rows = real(extent.rows);
  const double columns = real(extent.columns);
  return rows * columns + cost_to_move * (rows + columns);
}

/// The size of each of `parts` equal parts of `extent`, in whole `unit`s.
u64 part_of(u64 extent, u64 parts, u64 unit) { return round_up(ceil_div(extent, parts), unit); }

u64 pieces_of(const GemmProblem& problem, Extent piece) {
  return problem.batch() * ceil_div(problem.m(), piece.rows) * ceil_div(problem.n(), piece.columns);
}

/// The piece with which `threads` finish soonest: they take as many each, and pack little twice.
Extent best_piece(const GemmProblem& problem, u64 threads, Extent most, Extent unit) {
  const auto cut = [&](u64 down, u64 across) -> Extent {
    return {part_of(problem.m(), down, unit.rows), part_of(problem.n(), across, unit.columns)};
  };
  const auto waves = [&](Extent piece) { return ceil_div(pieces_of(problem, piece), threads); };
  const auto time = [&](Extent piece) { return real(waves(piece)) * cost_of(piece); };
  const u64 least_down = ceil_div(problem.m(), most.rows);
  const u64 least_across = ceil_div(problem.n(), most.columns);
  Extent best = cut(least_down, least_across);
  for (u64 across = least_across; across < least_across + threads; ++across) {
    const u64 least_waves = waves(cut(least_down, across));
    for (u64 count = least_waves; count < least_waves + 4; ++count) {
      const u64 down = std::max(least_down, count * threads / (problem.batch() * across));
      if (const Extent piece = cut(down, across); time(piece) < time(best)) best = piece;
    }
  }
  return best;
}

Schedule with_blocks(const RowMajorGemm& problem, const Machine& machine, Blocks most) {
  const Extent tile = machine.tile;
  const u64 line = cache_line / size_of(problem.sum_type());
  const auto bytes = [&](u64 sums) { return ceil_div(sums, line) * cache_line; };
  const u64 k = problem.k();
  const u64 depth = std::min(k, part_of(k, ceil_div(k, most.k), line));
  const bool keeps_sums = is_half(problem.c_type()) && depth < k;
  // Sums take memory, and B is seldom packed again for 512 rows.
  const u64 most_rows = keeps_sums ? std::min<u64>(most.n, 512) : problem.m();
  const u64 threads = threads_for(problem, machine.threads);
  const Extent piece = best_piece(problem, threads, {most_rows, most.n}, {tile.rows, line});

  const u64 pieces = pieces_of(problem, piece);
  const u64 blocks = ceil_div(piece.rows, most.m);
  const u64 block_rows = part_of(piece.rows, blocks, tile.rows);
  const bool packs_a = is_half(problem.type) || !is_row_major(problem.a) ||
                       piece.columns > few_slivers * tile.columns;
  // Rows that are an odd number of lines apart fall into different sets of a cache.
  const u64 block_pitch = packs_a ? (ceil_div(depth, line) | 1U) * line : 0;
  return {.threads = std::min(threads, pieces),
          .is_helped = std::min({threads, pieces, blocks}) > 1 &&
                       cost_of(piece) * real(depth) > cost_to_join,
          .piece = piece,
          .pieces = pieces,
          .block_rows = block_rows,
          .depth = depth,
          .block_pitch = block_pitch,
          .block_bytes = bytes(block_rows * block_pitch),
          .panel_bytes = bytes(depth * round_up(piece.columns, tile.columns)),
          .sums_bytes = keeps_sums ? bytes(piece.rows * piece.columns) : 0};
}

}  // namespace

Blocks blocks_for(const RowMajorGemm& problem, const Caches& caches) {
  // A sliver that is one line wide takes up to half of L1, and the panel half of L2.
  const u64 k = std::clamp<u64>(std::bit_floor(caches.l1 / 2 / cache_line), 128, 512);
  const u64 row_bytes = k * size_of(problem.sum_type());
  // A block has L1's size, or more if it is stored by columns, which would be too short to fetch.
  const u64 block_bytes = is_row_major(problem.a) ? caches.l1 : caches.l2 / 4;
  return {.m = block_bytes / row_bytes, .n = caches.l2 / 2 / row_bytes, .k = k};
}

u64 threads_for(const GemmProblem& problem, u64 most) {
  const double cost =
      real(problem.batch()) * real(problem.k()) * cost_of({problem.m(), problem.n()});
  return static_cast<u64>(std::clamp(cost / cost_to_wake, 1.0, real(most)));
}

Schedule schedule_for(const RowMajorGemm& problem, const Machine& machine, Blocks most) {
  for (;;) {
    const Schedule schedule = with_blocks(problem, machine, most);
    if (schedule.scratch_bytes() <= problem.scratch_limit) return schedule;
    // The nearer a cube the blocks are, the less is moved twice.
    *std::ranges::max({&most.n, &most.m, &most.k}, {}, [](const u64* side) { return *side; }) /= 2;
  }
}

}  // namespace isotach::kernels::cpu
