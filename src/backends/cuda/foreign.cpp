#include "backends/cuda/foreign.hpp"

#include <array>
#include <bit>

#include <fmt/format.h>

#include "base/mapped.hpp"
#include "base/misuse.hpp"

namespace isotach::cuda {

void check_stream(const PrimaryContext& context, Handle stream) {
  // Our scratch memory is safe only if all work runs in one order.
  if (std::bit_cast<std::uintptr_t>(stream) == stream_per_thread) {
    throw Error(ErrorKind::invalid_argument,
                "adopt: cudaStreamPerThread is another stream in each thread",
                "create a stream, and adopt that");
  }
  Handle owner = nullptr;
  check(api().stream_context(stream, &owner), "tell whose the stream is");
  if (owner == context.handle()) return;
  throw Misuse(
      Misuse::wrong_device,
      fmt::format("adopt: the stream is not of the primary context of cuda:{}", context.device()),
      "name its device, and create it with CUDA's runtime or in the primary context");
}

bool is_captured(Handle stream) {
  int status = 0;
  check(api().stream_is_captured(stream, &status), "use the stream");
  return status != 0;
}

void check_memory(const PrimaryContext& context, Handle stream, Pointer first, u64 bytes) {
  unsigned type = 0;
  unsigned is_managed = 0;
  int device = 0;
  Pointer start = 0;
  std::size_t size = 0;
  std::array names{pointer_memory_type, pointer_is_managed, pointer_device, pointer_range_start,
                   pointer_range_bytes};
  std::array<void*, names.size()> values{&type, &is_managed, &device, &start, &size};
  check(api().pointer_attributes(names.size(), names.data(), values.data(), first),
        "describe a pointer");

  const auto refuse = [&](Misuse::Cause cause, std::string_view problem, std::string_view remedy) {
    throw Misuse(
        cause,
        fmt::format("borrow: cuda:{} cannot use {:#x}, which {}", context.device(), first, problem),
        remedy);
  };
  if (is_managed == 0 && type != memory_type_device) {
    // What a graph allocates has no memory behind it until the graph is launched.
    const Current current(context);
    if (!may_read(first) && is_captured(stream)) return;
    refuse(Misuse::wrong_device, "is not in a GPU's memory",
           "copy it to the device, or borrow it on cpu");
  }
  if (is_managed == 0 && device != context.device())
    refuse(Misuse::wrong_device, fmt::format("is on cuda:{}", device),
           "adopt a stream of that device");
  if (const u64 left = start + size - first; bytes > left) {
    refuse(Misuse::out_of_bounds,
           fmt::format("has {} bytes left in its allocation and needs {}", left, bytes),
           "check its sizes and strides");
  }
}

}  // namespace isotach::cuda
