#include "explain/flops.hpp"

#include <cstring>
#include <functional>
#include <utility>

#include "explain/inspect_opencl.hpp"
#include "explain/tally.hpp"
#include "explain/wgsl_experiments.hpp"

namespace isotach::explain {
namespace {

WorkCounts add_up(const std::vector<u32>& tally) {
  const std::size_t parts = tally.size() / tally_words(1);
  WorkCounts counts;
  for (std::size_t i = 0; i < tally.size() / 2; ++i)
    counts[kinds_of_work.at(i / parts)] += tally[2 * i] | u64{tally[2 * i + 1]} << 32U;
  return counts;
}

/// Runs the rig's kernel once, with the code that `recode` makes in place of its own.
std::vector<u32> run_recoded(
    const Rig& rig, std::uint32_t words,
    const std::function<std::string(const Module&, const Tally&)>& recode) {
  Plan plan = rig.unchanged().executable->plan;
  const Tally tally(plan, words);
  auto& work = std::get<std::shared_ptr<const Module>>(plan.steps.at(0).work);
  Module module = *work;
  module.code = recode(module, tally);
  work = std::make_shared<const Module>(std::move(module));
  return tally.take({rig.unchanged().fixture, rig.context().load(std::move(plan))});
}

std::string counting_spirv(const Module& module, const Tally& tally) {
  Spirv words(module.code.size() / sizeof(u32));
  std::memcpy(words.data(), module.code.data(), module.code.size());
  Assembly assembly(words);
  instrument_spirv(assembly, assembly.add_tally(tally.set(), 0, tally_words(1)));
  words = assembly.assemble();
  return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(u32)};
}

}  // namespace

WorkCounts count_work(const Rig& rig, WgslExperiments* wgsl) {
  const Target& target = rig.context().target();
  const std::optional<user::CompileRequest> request = rig.specimen().request();
  if (!request) internal_error("the work of our own kernels is known, not counted");
  if (target.dialect == Dialect::hip && target.vendor != Vendor::nvidia) {
    throw Error(ErrorKind::unsupported, "AMD's code cannot be made to count its own flops",
                "count them from the source");
  }
  if (target.dialect == Dialect::cuda || target.dialect == Dialect::hip) {
    const std::string ptx = user::compile(*request, target).ptx;
    return add_up(run_recoded(rig, tally_words(ptx_tally_parts),
                              [&](const Module& module, const Tally& /*tally*/) {
                                return instrument_ptx(ptx, module.entry, module.threads);
                              }));
  }
  if (target.dialect == Dialect::opencl) {
    return add_up(run_recoded(
        rig, tally_words(ptx_tally_parts), [&](const Module& module, const Tally& /*tally*/) {
          return instrument_ptx(opencl_ptx(module, target), module.entry, module.threads);
        }));
  }
  if (target.dialect == Dialect::glsl)
    return add_up(run_recoded(rig, tally_words(1), counting_spirv));
  if (wgsl == nullptr) {
    throw Error(ErrorKind::unsupported,
                "the arithmetic of WGSL cannot be counted without its SPIR-V",
                "run it on a device that Vulkan drives, with isotach's layer installed");
  }
  return add_up(wgsl->run_instrumented(tally_words(1), instrument_spirv));
}

}  // namespace isotach::explain
