#include "measure/vec_bench.hpp"

#include <algorithm>
#include <future>
#include <iterator>
#include <map>

#include <fmt/format.h>

#include "backends/registry.hpp"
#include "measure/vec_cuda.hpp"
#include "measure/vec_fixture.hpp"

namespace isotach {
namespace {

using namespace kernels::vec;

constexpr std::array libraries{Library::isotach, Library::glm, Library::aligned_glm,
                               Library::float4};

std::string variant_of(const Problem& problem) {
  constexpr std::array<std::string_view, 4> names{"isotach", "float4", "glm", "glm-aligned"};
  return fmt::format("{}-by-{}", names.at(static_cast<std::size_t>(problem.library)),
                     problem.by_reference ? "reference" : "value");
}

Workload workload_of(const WorkTraits& traits, u64 size) {
  const u64 floats = traits.a_per_element + traits.b_per_element + traits.out_per_element;
  return {.name = std::string(traits.name),
          .type = DType::f32,
          .size = size,
          .amount = static_cast<double>(floats * size * sizeof(float)),
          .unit = "byte/s"};
}

class VecBench {
 public:
  VecBench(const DeviceInfo& device, const BenchSettings& settings)
      : context_(open_device(device.id)), settings_(settings) {
    if (!context_->target().dialect) return;
    for (const Library library : libraries)
      compiled_[library] =
          std::async(std::launch::async, compile_for_cuda, library, context_->target());
  }

  /// For each way of passing: ours, GLM's two, and last float4, which is their baseline.
  std::vector<Result> run(const WorkTraits& traits, u64 size) {
    settings_.on_start(workload_of(traits, size).title());
    const auto fixture =
        std::make_shared<VecFixture>(context_, Problem{traits, size}, settings_.seed);
    std::vector<Result> results;
    for (const bool by_reference : {false, true}) {
      std::vector<Entrant> entrants;
      for (const Library library : libraries)
        entrants.push_back(enter({traits, size, library, by_reference}, fixture));
      Entrant baseline = entrants.back();
      entrants.pop_back();
      std::ranges::move(hold_contest(std::move(entrants), &baseline, {.batch_seconds = 0.002}),
                        std::back_inserter(results));
      if (baseline.result.status != Status::ok || !baseline.result.samples.empty())
        results.push_back(baseline.result);
    }
    return results;
  }

 private:
  Entrant enter(const Problem& problem, const std::shared_ptr<Fixture>& fixture) {
    Entrant entrant{.result = {.workload = workload_of(problem.traits, problem.size),
                               .device = context_->info().id,
                               .variant = variant_of(problem)},
                    .fixture = fixture};
    entrant.result.is_peer = problem.library != Library::isotach;
    try {
      entrant.executable = context_->load(
          compiled_.empty() ? plan_on_cpu(problem)
                            : plan_on_cuda(problem, compiled_.at(problem.library).get()));
    } catch (const Error& error) {
      entrant.result.status =
          error.kind() == ErrorKind::unsupported ? Status::skipped : Status::failed;
      entrant.result.note = error.what();
    }
    return entrant;
  }

  std::shared_ptr<Context> context_;
  const BenchSettings& settings_;
  std::map<Library, std::shared_future<cuda::Compilation>> compiled_;  ///< Empty on the CPU.
};

}  // namespace

std::vector<Result> bench_vec(const Hardware& hardware, const BenchSettings& settings,
                              std::optional<u64> size) {
  if (size && *size > Problem::most_size) {
    throw Error(ErrorKind::invalid_argument,
                fmt::format("bench vec cannot take {} elements", *size),
                "use a --size of 2^28 or less");
  }
  std::vector<Result> results;
  for (const DeviceInfo& device : hardware.devices) {
    const bool is_cpu = device.id == "cpu";
    if (!is_cpu && !device.id.starts_with("cuda:")) {
      const Error refusal(
          ErrorKind::unsupported,
          fmt::format("bench vec compares C++ types with CUDA's, which {} cannot run", device.id),
          "use cuda or cpu");
      if (settings.devices_are_named) throw Error(refusal);
      results.push_back({.workload = {.name = "vec"},
                         .device = device.id,
                         .status = Status::skipped,
                         .note = refusal.what()});
      continue;
    }
    // A GPU's arrays outgrow its cache. The CPU's fit, since memory would hide any difference.
    const u64 elements = size.value_or(u64{1} << (is_cpu ? 13U : 23U));
    VecBench bench(device, settings);
    for (const WorkTraits& traits : all_work)
      std::ranges::move(bench.run(traits, elements), std::back_inserter(results));
  }
  return results;
}

}  // namespace isotach
