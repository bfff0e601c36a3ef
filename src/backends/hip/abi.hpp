#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

// The numbers and layouts of HIP's that isotach relies on, declared here so that building needs no
// ROCm. They are the same from HIP 5 on, and tools/hip-nvidia checks them against HIP's headers.
namespace isotach::hip {

enum class Result : int {
  success = 0,
  out_of_memory = 2,
  no_device = 100,
  invalid_image = 200,
  no_binary_for_gpu = 209,
  invalid_kernel_file = 218,
  not_found = 500,
};

using Handle = void*;  ///< A stream, event, module or function.
using Pointer = std::uint64_t;
using Uuid = std::array<std::uint8_t, 16>;

inline constexpr int attribute_capability_major = 23;
inline constexpr int attribute_memory_bus_bits = 59;
inline constexpr int attribute_memory_kilohertz = 60;
inline constexpr int attribute_capability_minor = 61;
inline constexpr int attribute_compute_units = 63;
inline constexpr int attribute_shared_bytes = 74;
inline constexpr int function_most_threads = 0;
inline constexpr int function_shared_bytes = 1;
inline constexpr unsigned stream_non_blocking = 1;

/// hipDeviceProp_t as HIP 5 lays it out, which is what the symbol hipGetDeviceProperties goes on
/// filling: later headers call another. Nothing else tells the chip's name.
struct alignas(8) Properties {
  std::array<std::byte, 396> before;
  std::array<char, 256> chip;  ///< "gfx90a:sramecc+:xnack-"
  std::array<std::byte, 140> after;
};

}  // namespace isotach::hip
