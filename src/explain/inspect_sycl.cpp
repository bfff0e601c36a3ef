#include "explain/inspect_sycl.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "backends/sycl/compiler.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "explain/cuda/tools.hpp"
#include "explain/inspect_cuda.hpp"
#include "explain/occupancy.hpp"
#include "runtime/compile_cache.hpp"
#include "user/cuda_toolkit.hpp"
#include "user/ptx_signature.hpp"

namespace isotach::explain {
namespace fs = std::filesystem;
namespace {

constexpr const char* origin = "sycl.ptx";

/// DPC++ wants CUDA's headers and libdevice under one folder, which in conda is not the top one.
fs::path find_cuda_path(const user::CudaToolkit& toolkit) {
  std::vector<fs::path> folders;
  if (!toolkit.header_folders.empty())
    folders.push_back(toolkit.header_folders.front().parent_path());
  folders.push_back(sycl::pinned_folder().parent_path() / "cuda/targets/x86_64-linux");
  for (const fs::path& folder : folders) {
    std::error_code ignored;
    if (fs::is_directory(folder / "nvvm/libdevice", ignored)) return folder;
  }
  throw Error(ErrorKind::device, "DPC++ needs a CUDA toolkit to compile for NVIDIA's GPUs",
              "install one, and set CUDA_HOME");
}

/// The code behind SYCL's built-ins, and then what that calls. DPC++ links them by itself only when
/// it compiles the host's half too.
std::vector<fs::path> device_libraries(const fs::path& compiler, const fs::path& cuda_path) {
  const fs::path folder = trim(run_process({compiler, {"-print-file-name=clc"}, {}}).output);
  const fs::path builtins = folder / "remangled-l64-signed_char.libspirv-nvptx64-nvidia-cuda.bc";
  if (std::error_code ignored; !fs::is_regular_file(builtins, ignored)) {
    throw Error(ErrorKind::device,
                fmt::format("'{}' has no libspirv for NVIDIA's GPUs", compiler.string()),
                "run `scripts/setup --sycl`, or name another icpx in ISOTACH_SYCL_COMPILER");
  }
  return {builtins, cuda_path / "nvvm/libdevice/libdevice.10.bc"};
}

/// Only the device's half is compiled, which takes a third of the time and needs no linker.
std::string compile_to_ptx(const sycl::Compiler& compiler, std::span<const sycl::Unit> units) {
  if (compiler.version().find("AdaptiveCpp") != std::string::npos) {
    throw Error(ErrorKind::device, "only DPC++'s PTX can be read, and the compiler is AdaptiveCpp",
                "name icpx in ISOTACH_SYCL_COMPILER");
  }
  const user::CudaToolkit toolkit;
  const fs::path cuda_path = find_cuda_path(toolkit);
  std::string key = fmt::format("PTX of SYCL\n{}\n{}\n{}", compiler.identity(), cuda_path.string(),
                                toolkit.identity());
  for (const sycl::Unit& unit : units) key += '\n' + unit.symbol;
  const CompileCache cache(cache_folder());
  if (std::optional<std::string> ptx = cache.find(key)) return *std::move(ptx);

  const TemporaryFolder folder;
  const fs::path output = folder.path() / origin;
  Command command = compiler.prepare(units, folder.path());
  command.arguments.insert(command.arguments.end(),
                           {"--cuda-path=" + cuda_path.string(), "-fsycl-device-only",
                            "-fsycl-device-obj=asm", "-S", "-o", output.string()});
  for (const fs::path& library : device_libraries(command.program, cuda_path)) {
    command.arguments.insert(command.arguments.end(),
                             {"-Xclang", "-mlink-builtin-bitcode", "-Xclang", library.string()});
  }
  const Finished finished = run_process(command);
  if (finished.exit_code != 0) {
    throw Error(ErrorKind::compile,
                fmt::format("'{}' does not compile {} to PTX:\n{}", command.program.string(),
                            units.front().name, trim(finished.output + finished.errors)),
                "check ISOTACH_SYCL_FLAGS, and that this DPC++ knows the architecture");
  }
  std::string ptx = read_file(output);
  cache.store(key, ptx);
  return ptx;
}

/// A kernel's mangled name holds its unit's namespace. Each has a twin for launches with offsets,
/// and of the several that sycl::reduction makes this takes the first.
std::string entry_of(const sycl::Unit& unit, const user::PtxSignature& ptx) {
  for (const user::PtxEntry& entry : ptx.entries) {
    if (entry.name.find(unit.symbol) != std::string::npos && !entry.name.ends_with("_with_offset"))
      return entry.name;
  }
  throw Error(ErrorKind::compile, fmt::format("the PTX has no entry for {}", unit.name),
              "check ISOTACH_SYCL_FLAGS");
}

/// Assembles it once for all its kernels. If that fails, `inspect_ptx` tries again and says why.
cuda::Compilation assembled(const std::string& ptx, int architecture) {
  try {
    return nvidia::assemble(ptx, origin, architecture);
  } catch (const Error&) {
    return {.ptx = ptx};
  }
}

Inspection declared_by(const Source& source) {
  return {.entry = source.name,
          .threads = source.threads,
          .resources = {.shared_bytes = source.shared_bytes}};
}

}  // namespace

std::vector<Inspection> inspect_sycl_for_nvidia(
    std::span<const std::shared_ptr<const Source>> sources, std::string_view architecture) {
  const Target target = target_of_architecture(architecture);
  const sycl::Compiler compiler(fmt::format("nvidia_gpu_{}", architecture));
  std::vector<sycl::Unit> units;
  for (const auto& source : sources) units.push_back(sycl::kernel_unit(*source));
  const cuda::Compilation compiled =
      assembled(compile_to_ptx(compiler, units), target.architecture);
  const user::PtxSignature signature = user::parse_ptx(compiled.ptx, origin);

  std::vector<Inspection> inspections;
  for (std::size_t i = 0; i < units.size(); ++i) {
    Inspection& inspection = inspections.emplace_back(inspect_ptx(
        {.origin = origin, .entry = entry_of(units[i], signature), .compiled = compiled}, target));
    inspection.entry = sources[i]->name;
    inspection.compiler = compiler.version();
    // Over a plain range, SYCL's runtime chooses the size of a group.
    if (sources[i]->threads != Dim3{}) inspection.threads = sources[i]->threads;
    // A local accessor is dynamic shared memory, which ptxas does not count.
    inspection.resources.shared_bytes =
        std::max<u64>(inspection.resources.shared_bytes.value_or(0), sources[i]->shared_bytes);
  }
  return inspections;
}

Inspection inspect_sycl(const std::shared_ptr<const Source>& source,
                        std::string_view architecture) {
  Inspection declared = declared_by(*source);
  if (!architecture.starts_with("sm_")) {
    declared.caveats.emplace_back(
        "SYCL's compiled code is read only for NVIDIA's GPUs; see it with --arch sm_90 --models");
    return declared;
  }
  try {
    return inspect_sycl_for_nvidia(std::span(&source, 1), architecture).front();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::device) throw;
    declared.notes.push_back(fmt::format("its compiled code was not read: {}", error.what()));
    return declared;
  }
}

}  // namespace isotach::explain
