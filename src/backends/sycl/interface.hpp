#pragma once

#include <array>
#include <cstdint>

// What isotach and the shared objects agree on. Both compile this file, with different compilers,
// so it has only plain data and pointers to functions, and no exception passes through them.
namespace isotach_sycl {

/// Null, or a message that lasts until the thread's next call.
using Failure = const char*;

struct Queue;   ///< In order, on one device.
struct Buffer;  ///< A sycl::buffer of bytes.

struct DeviceFacts {
  std::array<char, 256> name;
  std::array<char, 256> platform;
  std::array<char, 256> driver;
  std::array<std::uint8_t, 16> uuid;
  std::array<std::uint64_t, 3> group_size;  ///< x, y, z
  std::uint64_t threads_per_group;
  std::uint64_t local_bytes;
  std::uint64_t memory_bytes;
  std::uint64_t largest_allocation;
  std::uint32_t vendor_id;
  std::uint32_t compute_units;
  bool is_cpu;
  bool has_uuid;
  bool has_f64;
  bool has_usm;
  bool has_profiling;
};

/// Sizes and offsets are in bytes. A pointer and a buffer hold whole multiples of 256.
struct Runtime {
  Failure (*count_devices)(std::uint32_t* count);
  Failure (*describe)(std::uint32_t device, DeviceFacts* facts);

  Failure (*open)(std::uint32_t device, Queue** queue);
  Failure (*close)(Queue* queue);
  Failure (*wait)(Queue* queue);

  /// `pointer` is null if the device is out of memory.
  Failure (*allocate)(Queue* queue, std::uint64_t bytes, void** pointer);
  Failure (*free)(Queue* queue, void* pointer);
  Failure (*clear)(Queue* queue, void* pointer, std::uint64_t bytes);
  /// Either side may be the host's memory.
  Failure (*copy)(Queue* queue, void* to, const void* from, std::uint64_t bytes);

  Failure (*create_buffer)(std::uint64_t bytes, Buffer** buffer);
  Failure (*destroy_buffer)(Buffer* buffer);
  Failure (*write_buffer)(Queue* queue, Buffer* to, std::uint64_t offset, const void* host,
                          std::uint64_t bytes);
  Failure (*read_buffer)(Queue* queue, Buffer* from, std::uint64_t offset, void* host,
                         std::uint64_t bytes);
  /// Copies all of one to the other.
  Failure (*convert)(Queue* queue, Buffer* buffer, void* pointer, bool is_to_buffer);

  /// `elapsed` gives, in nanoseconds, the start of the first launch or copy since `start_clock` and
  /// the end of the last.
  Failure (*start_clock)(Queue* queue);
  Failure (*elapsed)(Queue* queue, std::uint64_t* begin, std::uint64_t* end);
};

struct Kernel {
  /// `groups` is x, y and z. There is one word for each further parameter of the kernel's host
  /// function: a scalar's bits, a device pointer, or the address of a Buffer.
  Failure (*launch)(Queue* queue, const std::uint32_t* groups, const std::uint64_t* words);
  /// If so each array is two parameters: a buffer, and the element of it that the array starts at.
  bool takes_buffers;
};

}  // namespace isotach_sycl
