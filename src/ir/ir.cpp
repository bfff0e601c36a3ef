#include "ir/ir.hpp"

#include <fmt/format.h>

#include "base/arithmetic.hpp"

namespace isotach::ir {

std::string name_of(Type type) {
  const std::string_view element = isotach::name_of(type.element);
  return type.lanes == 1 ? std::string(element) : fmt::format("{}x{}", element, type.lanes);
}

std::uint32_t size_of(Type type) {
  return isotach::size_of(type.element) * static_cast<std::uint32_t>(type.lanes);
}

std::uint64_t shared_bytes(const Kernel& kernel) {
  u64 total = 0;
  for (const Memory& memory : kernel.memories) {
    if (memory.space != Space::shared) continue;
    u64 bytes = size_of(memory.type);
    for (const std::uint32_t extent : memory.extents) bytes = saturating_multiply(bytes, extent);
    // WebGPU counts each array in whole 16 bytes, and the others need no more than that.
    total = saturating_add(total, round_down(saturating_add(bytes, 15), 16));
  }
  return total;
}

void reject(const Kernel& kernel, std::string_view problem, std::string_view remedy) {
  throw Error(ErrorKind::compile, fmt::format("kernel {}: {}", kernel.name, problem), remedy);
}

}  // namespace isotach::ir
