#include "explain/inspect_cuda.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/system.hpp"
#include "explain/cuda/findings.hpp"
#include "explain/cuda/tools.hpp"
#include "user/cuda.hpp"
#include "user/cuda_names.hpp"
#include "user/cuda_signature.hpp"

namespace isotach::explain {
namespace {

/// Neither changes the code.
constexpr std::array revealing_flags{"--generate-line-info", "--ptxas-options=-v"};

int newest_major(const Target& target) {
  return target.cuda_major > 0 ? target.cuda_major : cuda::newest_known_major;
}

/// Runs a step that needs one of NVIDIA's programs, and leaves a note if that lets it down.
template <class Step>
void attempt(Inspection& inspection, const Step& step) {
  try {
    step();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::compile) throw;
    inspection.notes.push_back(fmt::format("{}; {}", error.problem(), error.remedy()));
  }
}

/// With no source to go by, a loop is known only by its label.
std::vector<Loop> labelled_loops(const nvidia::Code& ptx, const std::string& origin) {
  std::vector<Loop> loops;
  for (const nvidia::Routine& routine : ptx.routines) {
    for (const nvidia::Cycle& cycle : routine.cycles) {
      const nvidia::Instruction& head = routine.instructions[cycle.head];
      loops.push_back({.file = origin, .line = head.places.front().line, .text = head.label});
    }
  }
  return loops;
}

void add_causes(Inspection& inspection, const nvidia::Evidence& evidence) {
  const auto [arrays, local] = nvidia::find_local_memory(evidence);
  const std::optional<nvidia::Finding> scalar = nvidia::find_scalar_loads(evidence);
  inspection.local_arrays = arrays;
  if (local) inspection.causes.push_back(local->cause);
  if (scalar) inspection.causes.push_back(scalar->cause);
  // Local memory adds traffic, where scalar loads only divide what was needed anyway.
  if (local && scalar && scalar->weight > 4 * local->weight)
    std::ranges::reverse(inspection.causes);
}

}  // namespace

Inspection inspect_ptx(PtxKernel kernel, const Target& target) {
  cuda::Compilation& compiled = kernel.compiled;
  const user::PtxSignature signature = user::parse_ptx(compiled.ptx, kernel.origin);
  const user::PtxEntry entry =
      user::choose_entry(signature, {.file = kernel.origin, .entry = kernel.entry});
  Inspection inspection{.entry = user::FunctionName(user::demangled(entry.name)).name,
                        .compiler = compiled.compiler,
                        .threads = entry.required_threads};

  const bool has_source = !kernel.sources.empty();
  if (!has_source) kernel.sources.push_back({kernel.origin, ""});
  const nvidia::Sources sources(kernel.sources);
  const nvidia::Code ptx =
      nvidia::read_ptx(compiled.ptx, kernel.origin, entry.name, has_source ? &sources : nullptr);
  ensure(!ptx.routines.empty(), "two readers of PTX disagree on its entry points");

  std::optional<Resources> resources = nvidia::resources_in(compiled.log, ptx);
  std::optional<nvidia::Code> sass;
  attempt(inspection, [&] {
    if (!resources) {
      compiled = nvidia::assemble(compiled.ptx, kernel.origin, target.architecture);
      resources = nvidia::resources_in(compiled.log, ptx);
      if (inspection.compiler.empty()) inspection.compiler = compiled.compiler;
    }
    sass = nvidia::disassemble(compiled.binary, entry.name, sources);
  });
  inspection.resources = resources.value_or(Resources{.shared_bytes = entry.shared_bytes});
  inspection.resources.parameters = entry.parameters.size();

  nvidia::Evidence evidence{.sources = sources,
                            .ptx = ptx,
                            .sass = sass ? &*sass : nullptr,
                            .resources = inspection.resources};
  for (const user::PtxVariable& parameter : entry.parameters) {
    if (parameter.is_pointer) evidence.pointer_parameters.insert(parameter.name);
  }
  for (const nvidia::Code* code : {&ptx, evidence.sass}) {
    if (code == nullptr) continue;
    inspection.mixes.push_back(nvidia::mix_of(*code));
    inspection.listings.push_back(code->listing);
  }
  inspection.accesses = nvidia::accesses_of(evidence.nearest());
  inspection.loops = has_source ? nvidia::loops_of(evidence) : labelled_loops(ptx, kernel.origin);
  add_causes(inspection, evidence);
  return inspection;
}

Inspection inspect_cuda(const user::CompileRequest& request, const Target& target) {
  user::CompileRequest revealing = request;
  revealing.compiler_flags.insert(revealing.compiler_flags.begin(), revealing_flags.begin(),
                                  revealing_flags.end());
  Target compiled_for = target;
  compiled_for.cuda_major = newest_major(target);
  user::CudaModule module =
      user::compile_cuda_module(revealing, compiled_for, CompileCache(cache_folder()));

  PtxKernel kernel{.origin = request.file.string(),
                   .entry = user::choose_entry(module.ptx, request).name,
                   .compiled = std::move(module.output)};
  for (user::CudaSources::File& file : module.sources)
    kernel.sources.push_back({file.path.string(), std::move(file.text)});
  Inspection inspection = inspect_ptx(std::move(kernel), target);
  if (!inspection.threads) inspection.threads = request.threads;
  return inspection;
}

Inspection inspect_cuda(const Source& source, const Target& target) {
  const std::string file = source.name + ".cu";
  cuda::Compilation compiled =
      cuda::Nvrtc(target.architecture, newest_major(target))
          .compile_unit({.name = file,
                         .text = source.text,
                         .flags = {revealing_flags.begin(), revealing_flags.end()},
                         .is_chip_specific = source.is_chip_specific});
  if (!compiled.succeeded()) throw compile_error(source, compiled.log);
  Inspection inspection = inspect_ptx({.origin = file,
                                       .entry = source.entry,
                                       .compiled = std::move(compiled),
                                       .sources = {{file, source.text}}},
                                      target);
  inspection.threads = source.threads;
  return inspection;
}

}  // namespace isotach::explain
