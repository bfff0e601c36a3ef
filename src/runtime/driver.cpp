#include "runtime/driver.hpp"

#include <cstring>

#include "base/system.hpp"

namespace isotach {

void Queue::launch_cuda(const Program& /*program*/, Dim3 /*groups*/,
                        const CudaArguments& /*arguments*/, std::span<const Slice> /*buffers*/,
                        std::span<const Scalar> /*scalars*/) {
  internal_error("a hand-written CUDA kernel was planned for another device");
}

void Queue::call(const Routine& /*routine*/, std::span<const Slice> /*buffers*/,
                 std::span<const Scalar> /*scalars*/) {
  internal_error("a C++ routine was planned for a device that has no pointers to give it");
}

std::unique_ptr<Program> Driver::load_module(const Module& /*module*/,
                                             const CompileCache& /*cache*/) {
  internal_error("a user's kernel was planned for a device that has no GPU language");
}

Timestamps Queue::time(const std::function<void()>& enqueue) {
  wait();
  const double start = host_seconds();
  enqueue();
  wait();
  return {.end = static_cast<u64>((host_seconds() - start) * 1e9)};
}

std::uint32_t pack_scalars(std::span<const Scalar> scalars,
                           std::span<std::byte, most_scalar_bytes> block) {
  static_assert(std::endian::native == std::endian::little,
                "a Scalar's first bytes hold its value");
  std::uint32_t used = 0;
  for (const Scalar& scalar : scalars) {
    const std::uint32_t size = size_of(scalar.type);
    used = round_up(used, size);
    std::memcpy(&block[used], &scalar.bits, size);
    used += size;
  }
  return used;
}

}  // namespace isotach
