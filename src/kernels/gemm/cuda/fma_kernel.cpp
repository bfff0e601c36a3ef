#include "kernels/gemm/cuda/fma_kernel.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

namespace isotach::kernels::cuda {
namespace {

constexpr int warp_size = 32;
constexpr int quad = 4;
constexpr int padding = 4;  ///< As in device/fma_operand.cuh.
constexpr int most_sums = 128;
constexpr int most_count = 16;

/// What each block takes beyond its dynamic shared memory: the driver's part, and the barriers.
constexpr u64 reserved_bytes = kib;
constexpr u64 barrier_bytes = 128;

double reads_of(const FmaOperand& operand) {
  if (operand.is_staged_along_k()) return operand.count / double{quad};
  const int rest = operand.count % quad;
  const int reads = operand.count / quad + (rest == 2 ? 1 : rest);
  return reads;
}

/// The FFMAs hold one operand's value in the operand cache while they run through the other's. Only
/// the one that is held may be staged along k: its values for one k share a register bank.
bool holds_b(const FmaKernel& kernel) {
  return kernel.b.is_staged_along_k() ||
         (!kernel.a.is_staged_along_k() && kernel.b.count < kernel.a.count);
}

/// With two steps' values, or four where they are read along k.
int registers_of(const FmaKernel& kernel) {
  const auto of_operand = [](const FmaOperand& operand) {
    return operand.count * (operand.is_staged_along_k() ? quad : 2) + (operand.unit == 0 ? 0 : 8);
  };
  return kernel.sums() + of_operand(kernel.a) + of_operand(kernel.b) + 16;
}

/// `operand`, shared among `warps` of so many `lanes`, unless that leaves its quads unaligned.
std::optional<FmaOperand> shared_among(FmaOperand operand, int warps, int lanes) {
  operand.lanes = lanes;
  operand.count = operand.lines / (warps * lanes);
  if (operand.lines % (warps * std::max(lanes, quad)) != 0 || operand.count > most_count)
    return std::nullopt;
  return operand;
}

/// `kernel` with the arrangement of warps and lanes that reads least, if any covers its tile.
std::optional<FmaKernel> arranged(FmaKernel kernel) {
  const auto burden = [](const FmaKernel& x) { return std::pair(x.reads(), registers_of(x)); };
  const int warps = kernel.tiling.threads / warp_size / kernel.tiling.teams;
  std::optional<FmaKernel> best;
  for (const int lanes_m : {4, 8, 2, 16}) {
    for (int warps_m = warps; warps_m >= 1; warps_m /= 2) {
      const auto a = shared_among(kernel.a, warps_m, lanes_m);
      const auto b = shared_among(kernel.b, warps / warps_m, warp_size / lanes_m);
      if (!a || !b) continue;
      kernel.a = *a;
      kernel.b = *b;
      if (kernel.sums() <= most_sums && (!best || burden(kernel) < burden(*best))) best = kernel;
    }
  }
  return best;
}

int pitch_of(const FmaOperand& operand, int tile_k) {
  return (operand.is_staged_along_k() ? tile_k : operand.lines) +
         (operand.comes_along_k ? padding : 0);
}

/// The stages, which at the end make way for each team's sums.
u64 shared_bytes(const FmaKernel& kernel, int stages) {
  const FmaTiling& tiling = kernel.tiling;
  const auto staged = [&](const FmaOperand& operand) {
    return pitch_of(operand, tiling.tile_k) *
           (operand.is_staged_along_k() ? operand.lines : tiling.tile_k);
  };
  const int sums = tiling.teams * tiling.tile_m * (tiling.tile_n + padding);
  return sizeof(float) *
         narrow<u64>(std::max(stages * (staged(kernel.a) + staged(kernel.b)), sums));
}

int blocks_that_fit(const Target& target, u64 bytes) {
  return narrow<int>((target.limits.dynamic_shared_bytes + reserved_bytes) /
                     (bytes + barrier_bytes + reserved_bytes));
}

FmaOperand operand_for(const Target& target, int lines, FmaSource source, bool must_turn) {
  // Copies of single elements can turn a tile for nothing.
  const bool is_turned = source.along_k && (must_turn || !source.is_aligned);
  const int widest_unit = target.architecture >= 90 ? 0 : quad;
  return {.lines = lines,
          .unit = is_turned || !source.is_aligned ? 1 : widest_unit,
          .comes_along_k = source.along_k,
          .is_turned = is_turned};
}

}  // namespace

double FmaKernel::reads() const { return reads_of(a) + reads_of(b); }

Kernel FmaKernel::define(std::string name, const Product& product) const {
  return Kernel{std::move(name), narrow<u32>(tiling.threads),
                std::max(shared_bytes(*this, stages), least_shared_bytes)}
      .define(product)
      .define("tile_m", tiling.tile_m)
      .define("tile_n", tiling.tile_n)
      .define("tile_k", tiling.tile_k)
      .define("teams", tiling.teams)
      .define("stages", stages)
      .define("resident", resident)
      .define("unroll", std::min(8, tiling.tile_k / tiling.teams))
      .define("lanes_m", a.lanes)
      .define("sums_m", a.count)
      .define("sums_n", b.count)
      .define("holds_b", holds_b(*this))
      .define("a_unit", a.unit)
      .define("b_unit", b.unit)
      .define("c_unit", product.c.is_aligned(16) ? quad : 1)
      .define("a_is_turned", a.is_turned)
      .define("b_is_turned", b.is_turned);
}

Argument FmaKernel::argument(const FmaOperand& operand, const Matrices& matrices) const {
  if (operand.unit != 0) return {matrices};
  return tensor_map(matrices, narrow<u32>(operand.comes_along_k ? operand.lines : tiling.tile_k),
                    narrow<u32>(pitch_of(operand, tiling.tile_k)), 0);
}

std::optional<std::string> check_fma_tiling(const Target& target, const FmaTiling& tiling) {
  FmaKernel kernel{tiling, {.lines = tiling.tile_m}, {.lines = tiling.tile_n}};
  if (!arranged(kernel)) {
    return fmt::format(
        "teams of {} threads cannot share a {}x{} tile evenly, in up to {} sums each",
        tiling.threads / tiling.teams, tiling.tile_m, tiling.tile_n, most_sums);
  }
  u64 bytes = 0;
  kernel.a.comes_along_k = kernel.b.comes_along_k = true;
  for (const int turned : {0, 1, 2, 3}) {
    kernel.a.is_turned = turned % 2 != 0;
    kernel.b.is_turned = turned / 2 != 0;
    bytes = std::max(bytes, shared_bytes(kernel, 2));
  }
  if (blocks_that_fit(target, bytes) != 0) return std::nullopt;
  return fmt::format("it needs {} bytes of shared memory, and the limit is {}",
                     bytes + barrier_bytes, target.limits.dynamic_shared_bytes);
}

int evenly_resident(const FmaKernel& kernel, u64 blocks) {
  return narrow<int>(ceil_div(blocks, ceil_div(blocks, narrow<u64>(kernel.resident))));
}

FmaKernel spread_evenly(const Target& target, FmaKernel kernel, u64 blocks) {
  const int share =
      evenly_resident(kernel, ceil_div(blocks, std::max<u64>(target.compute_units, 1)));
  if (target.architecture < 90 || share == kernel.resident) return kernel;
  kernel.resident = share;
  kernel.least_shared_bytes = target.limits.dynamic_shared_bytes / narrow<u64>(share + 1);
  return kernel;
}

FmaKernel fma_kernel(const Target& target, const FmaTiling& tiling, FmaSource a, FmaSource b) {
  const bool clash = a.along_k && a.is_aligned && b.along_k && b.is_aligned;
  const bool a_is_smaller = tiling.tile_m < tiling.tile_n;
  const std::optional<FmaKernel> found =
      arranged({tiling, operand_for(target, tiling.tile_m, a, clash && a_is_smaller),
                operand_for(target, tiling.tile_n, b, clash && !a_is_smaller)});
  if (!found) internal_error("an fma kernel was asked for with a tiling that fails its check");
  FmaKernel kernel = *found;

  // Each of a multiprocessor's four schedulers has 512 registers for a lane, given out in eights.
  const int warps = 4 * (512 / std::min((registers_of(kernel) + 7) / 8 * 8, 256));
  constexpr int most_warps = 16;
  kernel.resident = std::min(std::min(warps, most_warps) * warp_size / tiling.threads,
                             blocks_that_fit(target, shared_bytes(kernel, kernel.stages)));

  // Copies of single elements go through the first-level cache, which has what the stages leave.
  const int most_stages = kernel.a.unit == 1 || kernel.b.unit == 1 ? 2 : 4;
  while (kernel.stages < most_stages &&
         blocks_that_fit(target, shared_bytes(kernel, kernel.stages + 1)) >= kernel.resident) {
    ++kernel.stages;
  }
  return kernel;
}

}  // namespace isotach::kernels::cuda
