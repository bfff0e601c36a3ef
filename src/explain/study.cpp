#include "explain/study.hpp"

#include <cstring>

#include <fmt/format.h>

#include "backends/registry.hpp"
#include "explain/inspect_cuda.hpp"
#include "explain/inspect_hip.hpp"
#include "explain/inspect_opencl.hpp"
#include "explain/inspect_spirv.hpp"
#include "explain/inspect_sycl.hpp"

namespace isotach::explain {
namespace {

Inspection inspect_vulkan(const Specimen& specimen, const std::string& uuid) {
  const std::optional<user::CompileRequest> request = specimen.request();
  if (!request) return inspect_spirv(spirv_of(*specimen.source()), uuid);
  const Module module = user::compile(*request, specimen.target()).module;
  SpirvKernel kernel{Spirv(module.code.size() / 4), module.entry};
  std::memcpy(kernel.words.data(), module.code.data(), module.code.size());
  if (request->file.extension() != ".spv") {
    kernel.source_name = request->file.string();
    kernel.source = user::read_source(request->file);
  }
  return inspect_spirv(kernel, uuid);
}

/// The text tells a little, and the SPIR-V that a device makes of it tells the rest.
Inspection inspect_wgsl(const Specimen& specimen, const DeviceInfo* device, WorkerLab& lab) {
  SpirvKernel kernel;
  Inspection declared;
  if (const auto request = specimen.request()) {
    const user::CompiledKernel compiled = user::compile(*request, specimen.target());
    kernel = {.source_name = request->file.string(), .source = user::read_source(request->file)};
    declared = {.entry = compiled.module.entry,
                .threads = compiled.module.threads,
                .resources = {.shared_bytes = compiled.module.shared_bytes,
                              .parameters = compiled.parameters.size()}};
  } else {
    const std::shared_ptr<const Source> source = specimen.source();
    kernel = {.source_name = source->name + ".wgsl", .source = source->text};
    declared = {.entry = source->entry,
                .threads = source->threads,
                .resources = {.shared_bytes = source->shared_bytes,
                              .parameters = source->parameters.size()}};
  }
  if (device == nullptr) return declared;
  kernel.entry = declared.entry;
  try {
    kernel.words = lab.capture();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::compile) throw;
    declared.notes.push_back(
        fmt::format("its SPIR-V was not captured, and so is neither read nor experimented on: {}",
                    error.what()));
    return declared;
  }
  Inspection inspection = inspect_spirv(kernel, device->uuid);
  // Tint renames the entry, and makes one array of a uniform's members.
  inspection.entry = declared.entry;
  inspection.resources.parameters = declared.resources.parameters;
  inspection.compiler = device->compiler;
  return inspection;
}

Inspection inspect(const Specimen& specimen, const DeviceInfo* device,
                   std::string_view architecture, WorkerLab& lab) {
  const Target& target = specimen.target();
  if (target.dialect == Dialect::sycl) return inspect_sycl(specimen.source(), architecture);
  if (target.dialect == Dialect::wgsl) return inspect_wgsl(specimen, device, lab);
  if (target.dialect == Dialect::glsl)
    return inspect_vulkan(specimen, device != nullptr ? device->uuid : "");
  const std::optional<user::CompileRequest> request = specimen.request();
  if (target.dialect == Dialect::hip)
    return request ? inspect_hip(*request, target) : inspect_hip(*specimen.source(), target);
  if (target.dialect == Dialect::opencl)
    return request ? inspect_opencl(*request, target) : inspect_opencl(*specimen.source(), target);
  return request ? inspect_cuda(*request, target) : inspect_cuda(*specimen.source(), target);
}

/// Only CUDA says which architecture an NVIDIA GPU has.
std::string find_architecture(const Target& target, const DeviceInfo* device) {
  if (target.architecture != 0 || device == nullptr || target.vendor != Vendor::nvidia)
    return architecture_of(target);
  for (const DeviceInfo& twin : list_core_devices().devices) {
    if (twin.id.starts_with("cuda:") && twin.uuid == device->uuid)
      return architecture_of(open_device(twin.id)->target());
  }
  return "";
}

void add_occupancy(Study& study, u64 dynamic_shared_bytes) {
  Inspection& inspection = study.inspection;
  const Resources& resources = inspection.resources;
  if (study.architecture.empty() || !resources.registers || !resources.shared_bytes) return;
  if (!inspection.threads) {
    inspection.caveats.emplace_back(
        "occupancy depends on the size of a group; give it with --threads");
    return;
  }
  if (dynamic_shared_bytes != 0) {
    inspection.caveats.push_back(fmt::format(
        "occupancy also counts {} bytes of dynamic shared memory, which its launch adds",
        dynamic_shared_bytes));
  }
  const Dim3 threads = *inspection.threads;
  const AmdResources amd = resources.amd.value_or(AmdResources{});
  try {
    study.occupancy = occupancy_of(study.architecture,
                                   {.threads = u64{threads.x} * threads.y * threads.z,
                                    .registers = *resources.registers,
                                    .shared_bytes = *resources.shared_bytes + dynamic_shared_bytes,
                                    .sgprs = amd.sgprs,
                                    .wave_size = amd.wave_size,
                                    .keeps_to_one_cu = amd.keeps_to_one_cu});
  } catch (const Error& error) {
    inspection.notes.push_back(fmt::format("its occupancy is not known: {}", error.what()));
  }
}

template <class T>
std::vector<T> concatenated(std::vector<T> first, const std::vector<T>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

std::vector<Cause> Study::causes() const {
  return concatenated(findings.causes, inspection.causes);
}

std::vector<std::string> Study::notes() const {
  return concatenated(inspection.notes, findings.notes);
}

std::vector<std::string> Study::caveats() const {
  return roofline ? concatenated(inspection.caveats, roofline->notes) : inspection.caveats;
}

Study study_of(Inspection inspection, std::string architecture) {
  Study study{.inspection = std::move(inspection), .architecture = std::move(architecture)};
  add_occupancy(study, 0);
  return study;
}

Study study_code(const Specimen& specimen, const DeviceInfo* device, WorkerLab& lab) {
  Study study{.architecture = find_architecture(specimen.target(), device)};
  study.inspection = inspect(specimen, device, study.architecture, lab);
  add_occupancy(study, specimen.dynamic_shared_bytes());
  if (specimen.target().dialect == Dialect::wgsl && !study.inspection.listings.empty()) {
    study.suspects = {Change::loop_counters, Change::index_clamps, Change::workgroup_zeroing,
                      Change::spirv_opt};
  }
  return study;
}

}  // namespace isotach::explain
