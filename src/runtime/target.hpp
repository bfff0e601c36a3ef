#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <isotach/dim3.hpp>

#include "base/arithmetic.hpp"
#include "emit/source.hpp"

namespace isotach {

/// A binding starts at a multiple of this many bytes. No Vulkan or WebGPU device asks for more,
/// and using it everywhere means that what runs on one device runs on the next.
inline constexpr u64 binding_alignment = 256;

/// What our own kernels may take. Every Vulkan device has this much room for push constants.
inline constexpr std::uint32_t most_scalar_bytes = 128;
inline constexpr std::uint32_t most_buffers = 16;

/// The defaults are WebGPU's minimum limits.
struct Limits {
  std::uint32_t threads_per_group = 256;
  Dim3 group_size{256, 256, 64};
  Dim3 groups{65535, 65535, 65535};
  u64 shared_bytes = 16 * kib;
  u64 dynamic_shared_bytes = 0;  ///< The most in all, for a CUDA kernel that asks for it.
  std::uint32_t buffers = 8;
  u64 binding_bytes = 128 * mib;
  u64 buffer_bytes = 256 * mib;
};

enum class Vendor : std::uint8_t { other, nvidia, amd };

constexpr Vendor vendor_of(std::uint32_t pci_id) {
  return pci_id == 0x10DE ? Vendor::nvidia : pci_id == 0x1002 ? Vendor::amd : Vendor::other;
}

/// All that a kernel's author may know of a device. It is plain data, so that kernels can be
/// planned and printed for a device that is not there.
struct Target {
  std::string name;                ///< For messages: "vulkan:0".
  std::optional<Dialect> dialect;  ///< None for the CPU, which runs compiled C++.
  Features features{};
  Limits limits{};
  Vendor vendor = Vendor::other;
  bool software = false;

  /// What tunings are keyed on. All are empty for a portable target.
  std::string device_name{};
  std::string driver{};
  std::string compiler{};

  /// On NVIDIA's GPUs, where the API tells: 90 for sm_90, and the newest major version of CUDA that
  /// the driver runs.
  int architecture = 0;
  int cuda_major = 0;
  std::string amd_chip{};  ///< "gfx942", on AMD's.

  /// Each is 0 where the API does not tell.
  std::uint32_t compute_units = 0;
  double peak_bytes_per_second = 0;
};

/// The limits of every CUDA device since compute capability 3.0.
Limits cuda_limits();

/// The target for code that should run on any device of its dialect.
Target portable_target(Dialect dialect);

/// Why `target` cannot launch groups of this shape, if it cannot.
std::optional<std::string> check_group(const Target& target, Dim3 threads, u64 shared_bytes);

/// Why `target` cannot compute in `type`, if it cannot.
std::optional<std::string> check_real_type(const Target& target, DType type);

}  // namespace isotach
