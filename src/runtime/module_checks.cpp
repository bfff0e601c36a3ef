#include "runtime/module_checks.hpp"

#include <fmt/format.h>

namespace isotach {

void check_group_threads(const Module& module, u64 most, u64 registers) {
  const u64 threads = u64{module.threads.x} * module.threads.y * module.threads.z;
  if (threads <= most) return;
  throw Error(
      ErrorKind::unsupported,
      fmt::format(
          "cannot launch {}: a group has {} threads, and its launch bounds and {} allow {}",
          module.name, threads,
          registers == 0 ? "registers" : fmt::format("its {} registers a thread", registers), most),
      "use smaller groups, or declare their size with __launch_bounds__");
}

void check_shared_bytes(std::string_view kernel, u64 fixed, u64 dynamic, u64 most) {
  if (saturating_add(fixed, dynamic) <= most) return;
  throw Error(ErrorKind::unsupported,
              fmt::format("cannot launch {}: a group needs {} bytes of static and {} of dynamic "
                          "shared memory, and the device has {}",
                          kernel, fixed, dynamic, most),
              "use less shared memory");
}

}  // namespace isotach
