// What scripts/neon-check compiles for 64-bit Arm and runs under an emulator.

#include <cstdio>
#include <exception>

#include "kernels/gemm/cpu/micro_kernels.hpp"
#include "support/cpu_gemm_check.hpp"

int main() try {
  const std::string_view name = isotach::kernels::cpu::instruction_set().name;
  std::vector<std::string> failures = isotach::test::cpu_gemm_failures();
  if (!name.starts_with("NEON")) failures.emplace_back("the instruction set is not NEON");
  for (const std::string& failure : failures) fmt::print("FAILED: {}\n", failure);
  fmt::print("the CPU's GEMM with {}: {} failures\n", name, failures.size());
  return failures.empty() ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
