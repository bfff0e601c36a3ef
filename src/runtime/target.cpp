#include "runtime/target.hpp"

#include <fmt/format.h>

namespace isotach {

Limits cuda_limits() {
  return {.threads_per_group = 1024,
          .group_size = {1024, 1024, 64},
          .groups = {0x7FFFFFFF, 65535, 65535},
          .shared_bytes = 48 * kib,  // more needs dynamic shared memory
          .buffers = most_buffers,
          .binding_bytes = overflowed,
          .buffer_bytes = overflowed};
}

namespace {

Limits portable_limits(Dialect dialect) {
  if (dialect != Dialect::cuda && dialect != Dialect::hip) return {};
  Limits limits = cuda_limits();
  // AMD counts a grid in threads, with 32 bits for each dimension.
  if (dialect == Dialect::hip) limits.groups.x = UINT32_MAX / limits.threads_per_group;
  return limits;
}

}  // namespace

Target portable_target(Dialect dialect) {
  const bool is_cuda = dialect == Dialect::cuda;
  return {.name = fmt::format("portable {}", name_of(dialect)),
          .dialect = dialect,
          .features = portable_features(dialect),
          .limits = portable_limits(dialect),
          .vendor = is_cuda ? Vendor::nvidia : Vendor::other};
}

std::optional<std::string> check_group(const Target& target, Dim3 threads, u64 shared_bytes) {
  const Limits& limits = target.limits;
  const Dim3 most = limits.group_size;
  if (threads.x > most.x || threads.y > most.y || threads.z > most.z ||
      u64{threads.x} * threads.y * threads.z > limits.threads_per_group) {
    return fmt::format("a group has {}x{}x{} threads, and {} allows {} in all and at most {}x{}x{}",
                       threads.x, threads.y, threads.z, target.name, limits.threads_per_group,
                       most.x, most.y, most.z);
  }
  if (shared_bytes > limits.shared_bytes) {
    return fmt::format("a group needs {} bytes of shared memory, and {} has {}", shared_bytes,
                       target.name, limits.shared_bytes);
  }
  return std::nullopt;
}

std::optional<std::string> check_real_type(const Target& target, DType type) {
  if (type == DType::f32 || (type == DType::f64 && target.features.f64)) return std::nullopt;
  return fmt::format("there is no {} kernel for {}, which computes in {}", name_of(type),
                     target.name, target.features.f64 ? "f32 and f64" : "f32 only");
}

}  // namespace isotach
