#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "cli/flags.hpp"
#include "measure/hardware.hpp"

// A SYCL compiler takes seconds to start, so kernels are planned ahead and compiled together.
namespace isotach::cli {

struct SyclBundleFlags {
  std::string folder;
  std::vector<std::string> workloads;
  std::string targets;
  ProblemFlags problem;
  std::vector<std::string> variants;
  std::vector<std::string> configs;
};

ExitCode sycl_bundle_command(const SyclBundleFlags& flags);

/// Compiles what `bench` is about to run on the sycl devices of `hardware`. Errors are left for
/// the run itself to meet and report.
void precompile_bench(const Hardware& hardware, bool machine_has_gpu,
                      std::span<const std::string> workloads, const Problems& problems,
                      const Preference& preference);

}  // namespace isotach::cli
