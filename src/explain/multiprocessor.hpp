#pragma once

#include <array>
#include <string_view>

#include "base/arithmetic.hpp"
#include "runtime/target.hpp"

namespace isotach::explain {

/// The part of a GPU that a group must fit in: NVIDIA's multiprocessor, AMD's compute unit, or on
/// RDNA a work-group processor, which is two of those. AMD calls warps waves, and schedulers SIMDs.
struct Multiprocessor {
  std::string_view architecture{};
  Vendor vendor = Vendor::other;
  u64 compute_units = 1;
  u64 warp_size = 0;
  u64 schedulers = 4;
  u64 warps = 0;
  u64 groups = 0;

  /// A warp takes all its registers, in whole units, from one scheduler. All are for each lane.
  u64 registers_per_scheduler = 0;
  u64 register_unit = 0;
  u64 most_registers = 0;
  u64 sgprs_per_scheduler = 0;  ///< 0 if a wave always finds enough.

  u64 shared_bytes = 0;
  u64 most_shared_bytes = 0;  ///< Of one group.
  u64 shared_unit = 0;
  u64 reserved_bytes = 0;  ///< What the driver adds to each group's.
};

/// Its shared memory is with the least that can be left to the L1 cache.
constexpr Multiprocessor nvidia_sm(std::string_view name, u64 warps, u64 groups, u64 shared_bytes) {
  const bool is_before_ampere = name.starts_with("sm_7");
  return {.architecture = name,
          .vendor = Vendor::nvidia,
          .warp_size = 32,
          .warps = warps,
          .groups = groups,
          .registers_per_scheduler = 512,
          .register_unit = 8,
          .most_registers = 255,
          .shared_bytes = shared_bytes,
          .most_shared_bytes = shared_bytes,
          .shared_unit = is_before_ampere ? 256U : 128U,
          .reserved_bytes = is_before_ampere ? 0 : kib};
}

/// GCN 5 and CDNA. From gfx90a on, the VGPRs and the AGPRs are one file of twice the size.
constexpr Multiprocessor gcn_cu(std::string_view name, u64 waves, u64 vgprs, u64 vgpr_unit) {
  return {.architecture = name,
          .vendor = Vendor::amd,
          .warp_size = 64,
          .warps = waves,
          .groups = 16,
          .registers_per_scheduler = vgprs,
          .register_unit = vgpr_unit,
          .most_registers = vgprs,
          .sgprs_per_scheduler = 800,
          .shared_bytes = 64 * kib,
          .most_shared_bytes = 64 * kib,
          .shared_unit = 512};
}

/// RDNA 2 and later, as HIP uses them unless it is told otherwise.
constexpr Multiprocessor rdna_wgp(std::string_view name, u64 vgprs, u64 vgpr_unit) {
  return {.architecture = name,
          .vendor = Vendor::amd,
          .compute_units = 2,
          .warp_size = 32,
          .warps = 64,
          .groups = 32,
          .registers_per_scheduler = vgprs,
          .register_unit = vgpr_unit,
          .most_registers = 256,
          .shared_bytes = 128 * kib,
          .most_shared_bytes = 64 * kib,
          .shared_unit = kib};
}

// clang-format off
inline constexpr std::array multiprocessors{
    nvidia_sm("sm_70",  64, 32,  96 * kib),
    nvidia_sm("sm_72",  64, 32,  96 * kib),
    nvidia_sm("sm_75",  32, 16,  64 * kib),
    nvidia_sm("sm_80",  64, 32, 164 * kib),
    nvidia_sm("sm_86",  48, 16, 100 * kib),
    nvidia_sm("sm_87",  48, 16, 164 * kib),
    nvidia_sm("sm_88",  48, 16, 100 * kib),
    nvidia_sm("sm_89",  48, 24, 100 * kib),
    nvidia_sm("sm_90",  64, 32, 228 * kib),
    nvidia_sm("sm_100", 64, 32, 228 * kib),
    nvidia_sm("sm_101", 48, 24, 228 * kib),  // what CUDA 12 calls sm_110
    nvidia_sm("sm_103", 64, 32, 228 * kib),
    nvidia_sm("sm_110", 48, 24, 228 * kib),
    nvidia_sm("sm_120", 48, 24, 100 * kib),
    nvidia_sm("sm_121", 48, 24, 100 * kib),
    gcn_cu("gfx900", 40, 256, 4),
    gcn_cu("gfx906", 40, 256, 4),
    gcn_cu("gfx908", 40, 256, 4),
    gcn_cu("gfx90a", 32, 512, 8),
    gcn_cu("gfx942", 32, 512, 8),
    rdna_wgp("gfx1030", 1024, 16),
    rdna_wgp("gfx1100", 1536, 24),
    rdna_wgp("gfx1101", 1536, 24),
    rdna_wgp("gfx1102", 1024, 16),
    rdna_wgp("gfx1200", 1536, 24),
    rdna_wgp("gfx1201", 1536, 24),
};
// clang-format on

}  // namespace isotach::explain
