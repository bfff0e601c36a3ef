#pragma once

// A's or B's part of a stage in shared memory, as the copy engine writes it and wgmma reads it.
// The two are alike: each has lines (the rows of A, the columns of B) that are k long.
//
// Memory is in rows of 128 bytes, whose 16-byte pieces are swizzled over each 8 rows. If k is the
// contiguous direction a row is one line. Otherwise it is several lines at one k, and those
// lines make a panel.

#include "tma.cuh"

constexpr int row_bytes = 128;
constexpr int panel_lines = row_bytes / sizeof(Element);
constexpr int panel_bytes = tile_k * row_bytes;
constexpr int instruction_k = 32 / sizeof(Element);
static_assert(tile_k * sizeof(Element) == row_bytes);

/// A or B in global memory. Boxes that hang over its last line are slow to fill with zeros, so the
/// second map's are just as many lines as are left there. The rest of a stage then holds garbage,
/// which reaches only sums that are not stored.
struct Operand {
  const TensorMap& map;
  const TensorMap& edge_map;
  int lines;
};

/// `sharers` blocks of the cluster need this same tile, and each fetches a part for all.
template <int lines, bool along_k, int sharers>
struct alignas(8 * row_bytes) OperandTile {
  static constexpr int panels = ceil_div(lines, panel_lines);

  char bytes[along_k ? lines * row_bytes : panels * panel_bytes];

  /// What `fetch` brings to each sharer, if the operand has this many lines from the tile's first.
  __device__ static int bytes_for(int lines_left) {
    const int present = max(min(lines_left, lines), 0);
    return along_k ? present * row_bytes : ceil_div(present, panel_lines) * panel_bytes;
  }

  __device__ void fetch(const Operand& operand, int first_line, int first_k, int matrix,
                        Barrier& landed) {
    const int share = sharers == 1 ? 0 : blockIdx.x % sharers;
    const auto copy = [&](const TensorMap& map, int row, int element, int line) {
      if constexpr (sharers == 1) {
        copy_box(bytes + row * row_bytes, map, element, line, matrix, landed);
      } else {
        multicast_box(bytes + row * row_bytes, map, element, line, matrix, landed,
                      (1 << sharers) - 1);
      }
    };
    if constexpr (along_k) {
      const int skipped = share * (lines / sharers);
      const int left = operand.lines - first_line - skipped;
      if (left <= 0) return;
      copy(left < lines / sharers ? operand.edge_map : operand.map, skipped, first_k,
           first_line + skipped);
    } else {
      const int skipped = share * (tile_k / sharers);
#pragma unroll
      for (int panel = 0; panel < panels; ++panel) {
        const int line = first_line + panel * panel_lines;
        if (line < operand.lines)
          copy(operand.map, panel * tile_k + skipped, line, first_k + skipped);
      }
    }
  }

  /// What wgmma takes for the lines from 64 `strip` on, at the `nth` instruction's k. The fields
  /// are the address, the distance between panels, that between groups of 8 rows, and the swizzle.
  __device__ u64 descriptor(int strip, int nth) const {
    constexpr int k_bytes = instruction_k * (along_k ? sizeof(Element) : row_bytes);
    constexpr u64 layout =
        u64{panel_bytes / 16} << 16 | u64{8 * row_bytes / 16} << 32 | u64{1} << 62;
    const u32 start = shared_address(bytes) % (1 << 18) / 16 + strip * (64 * row_bytes / 16);
    return layout | (start + nth * (k_bytes / 16));
  }

  /// wgmma cannot transpose tf32, but takes A from registers too. These are a thread's: its two
  /// rows at one k, and at 4 further on.
  __device__ void load_fragment(u32 (&fragment)[4], int strip, int nth) const {
    const int lane = threadIdx.x % 32;
    // Odd lanes take the later k first, which the swizzle has put in other banks.
    const bool is_odd = lane % 2 != 0;
    u32 loaded[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int line = strip * 64 + threadIdx.x / 32 % 4 * 16 + i % 2 * 8 + lane / 4;
      const int k = lane % 4 + (i / 2 != is_odd ? 4 : 0);
      const int in_row = line % panel_lines * 4 ^ k * 16;
      loaded[i] = reinterpret_cast<const u32&>(
          bytes[line / panel_lines * panel_bytes + (nth * 8 + k) * row_bytes + in_row]);
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) fragment[i] = is_odd ? loaded[i ^ 2] : loaded[i];
  }
};
