#include "explain/inspect_hip.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "backends/hip/hiprtc.hpp"
#include "base/files.hpp"
#include "base/system.hpp"
#include "explain/amd/gcn.hpp"
#include "explain/cuda/findings.hpp"
#include "explain/inspect_cuda.hpp"
#include "user/cuda_names.hpp"
#include "user/hip.hpp"

namespace isotach::explain {
namespace {

/// What hiprtc made, and from what.
struct HipKernel {
  std::string entry;                          ///< Mangled.
  std::string code;                           ///< A code object for AMD, and PTX for NVIDIA.
  std::vector<nvidia::SourceFile> sources{};  ///< The main file first.
  std::optional<Dim3> threads{};
};

bool is_amd(const Target& target) { return !target.amd_chip.empty(); }

/// It does not change the code.
const char* line_flag(const Target& target) {
  return is_amd(target) ? "-gline-tables-only" : "--generate-line-info";
}

Resources resources_of(const hip::KernelRecord& kernel) {
  // What is spilled to AGPRs counts as spilled too, but takes no memory.
  return {.registers = kernel.vgprs,
          .shared_bytes = kernel.lds_bytes,
          .spill_bytes = std::min(4 * kernel.spilled_vgprs, kernel.scratch_bytes),
          .local_bytes = kernel.scratch_bytes,
          .parameters = kernel.arguments.size(),
          .amd = AmdResources{.sgprs = kernel.sgprs,
                              .agprs = kernel.agprs,
                              .wave_size = kernel.wave_size,
                              .keeps_to_one_cu = !kernel.spans_processor}};
}

Inspection inspect_code_object(const HipKernel& kernel, const Target& target) {
  const hip::CodeObject object = hip::read_code_object(kernel.code, kernel.sources.front().name);
  const auto record = std::ranges::find(object.kernels, kernel.entry, &hip::KernelRecord::name);
  ensure(record != object.kernels.end(), "a code object lacks the kernel that was chosen from it");
  Inspection inspection{.entry = user::FunctionName(user::demangled(record->name)).name,
                        .compiler = hip::Hiprtc(target.amd_chip).version(),
                        .resources = resources_of(*record)};
  const Dim3 group = kernel.threads.value_or(Dim3{1, 1, 1});
  if (const u64 threads = u64{group.x} * group.y * group.z; threads > record->most_threads) {
    inspection.notes.push_back(fmt::format(
        "it was compiled for groups of at most {} threads, and cannot be launched with {}; use "
        "fewer, or raise its __launch_bounds__",
        record->most_threads, threads));
  }
  if (record->has_dynamic_stack) {
    inspection.caveats.emplace_back(
        "it recurses or calls through a pointer, so its stack may outgrow its local bytes; bound "
        "the depth of its calls");
  }

  const nvidia::Sources sources(kernel.sources);
  try {
    const nvidia::Code code = amd::read_gcn(kernel.code, object, *record, sources);
    inspection.mixes = {nvidia::mix_of(code)};
    inspection.accesses = nvidia::accesses_of(code);
    inspection.loops = nvidia::loops_of({.sources = sources, .ptx = code});
    inspection.listings = {code.listing};
    inspection.causes = amd::causes_in(code, inspection.resources, sources);
  } catch (const Error& error) {
    inspection.notes.push_back(fmt::format("{}; {}", error.problem(), error.remedy()));
  }
  return inspection;
}

Inspection inspect(const HipKernel& kernel, const Target& target) {
  if (is_amd(target)) return inspect_code_object(kernel, target);
  return inspect_ptx({.origin = kernel.sources.front().name,
                      .entry = kernel.entry,
                      .compiled = {.ptx = kernel.code.substr(0, kernel.code.find('\0'))},
                      .sources = kernel.sources},
                     target);
}

}  // namespace

Inspection inspect_hip(const user::CompileRequest& request, const Target& target) {
  user::CompileRequest revealing = request;
  revealing.compiler_flags.emplace_back(line_flag(target));
  // HIP's code is the same for every size of group, so none need be known.
  revealing.threads = request.threads.value_or(Dim3{1, 1, 1});
  Target compiled_for = target;
  if (target.cuda_major == 0) compiled_for.cuda_major = cuda::newest_known_major;
  const user::CompiledKernel compiled =
      user::compile_hip(revealing, compiled_for, CompileCache(cache_folder()));

  HipKernel kernel{.entry = compiled.module.entry,
                   .code = is_amd(target) ? compiled.module.code : compiled.ptx,
                   .threads = request.threads};
  for (const std::filesystem::path& file : compiled.files) {
    // A header may be empty.
    kernel.sources.push_back({file.string(), file == request.file ? user::read_source(file)
                                                                  : read_file(file, 16 * mib)});
  }
  Inspection inspection = inspect(kernel, target);
  inspection.threads = request.threads;
  return inspection;
}

Inspection inspect_hip(const Source& source, const Target& target) {
  const std::string file = source.name + ".hip";
  const hip::Hiprtc compiler =
      is_amd(target)
          ? hip::Hiprtc(target.amd_chip)
          : hip::Hiprtc(fmt::format("compute_{}", target.architecture), hip::Platform::nvidia);
  const hip::Compilation compiled =
      compiler.compile_unit({.name = file, .text = source.text, .flags = {line_flag(target)}});
  if (!compiled.succeeded()) throw compile_error(source, compiled.log);
  Inspection inspection = inspect({source.entry, compiled.binary, {{file, source.text}}}, target);
  inspection.compiler = compiler.version();
  inspection.threads = source.threads;
  return inspection;
}

}  // namespace isotach::explain
