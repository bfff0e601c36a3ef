#include "backends/hip/module.hpp"

#include <utility>

#include <fmt/format.h>

#include "runtime/module_checks.hpp"

namespace isotach::hip {
namespace {

std::unique_ptr<Kernel> load_code(int device, std::string code, const std::string& entry,
                                  std::string_view name) {
  auto kernel = std::make_unique<Kernel>(device);
  kernel->code = std::move(code);
  const Result result = api().module_load(kernel->module.out(), kernel->code.c_str());
  if (result == Result::invalid_image || result == Result::no_binary_for_gpu ||
      result == Result::invalid_kernel_file) {
    throw Error(ErrorKind::compile, fmt::format("HIP refuses {}: {}", name, describe(result)),
                "use the hiprtc that belongs to the runtime, and a driver that is no older");
  }
  check(result, "load a kernel");
  check(api().module_function(&kernel->function, kernel->module.get(), entry.c_str()),
        "find a kernel's entry point");
  return kernel;
}

u64 attribute_of(const Kernel& kernel, int attribute) {
  int value = 0;
  check(api().function_attribute(&value, attribute, kernel.function), "describe a kernel");
  return narrow<u64>(value);
}

void fill_symbols(int device, const Kernel& kernel, const Module& module) {
  // Loading runs beside other threads' work, so it stays off the device's queue.
  Owned<Handle> stream(device, api().stream_destroy);
  for (const Slot& slot : module.slots) {
    if (slot.kind != Slot::Kind::symbol || slot.contents.empty()) continue;
    Pointer address = 0;
    std::size_t bytes = 0;
    const Result found =
        api().module_symbol(&address, &bytes, kernel.module.get(), slot.name.c_str());
    // NVIDIA's assembler drops one that nothing reads. AMD's were read from the binary itself.
    if (found == Result::not_found && api().platform == Platform::nvidia) continue;
    check(found, fmt::format("find the __constant__ variable {}", slot.name));
    ensure(slot.contents.size() <= bytes, "a symbol's contents overrun it");
    if (stream.get() == nullptr)
      check(api().stream_create(stream.out(), stream_non_blocking), "create a stream");
    check(api().write(address, slot.contents.data(), slot.contents.size(), stream.get()),
          "fill a __constant__ variable");
    check(api().stream_wait(stream.get()), "fill a __constant__ variable");
  }
}

}  // namespace

std::unique_ptr<Kernel> load_kernel(int device, const Source& source, std::string code) {
  const Current current(device);
  auto kernel = load_code(device, std::move(code), source.entry, source.name);
  kernel->threads = source.threads;
  kernel->parameters = ParameterList(source);
  return kernel;
}

std::unique_ptr<Kernel> load_kernel(int device, const Module& module, u64 shared_bytes) {
  const Current current(device);
  auto kernel = load_code(device, module.code, module.entry, module.name);
  check_group_threads(module, attribute_of(*kernel, function_most_threads));
  check_shared_bytes(module.name, attribute_of(*kernel, function_shared_bytes),
                     module.dynamic_shared_bytes, shared_bytes);
  fill_symbols(device, *kernel, module);
  kernel->threads = module.threads;
  kernel->dynamic_shared_bytes = narrow<unsigned>(module.dynamic_shared_bytes);
  kernel->parameters = ParameterList(module);
  return kernel;
}

}  // namespace isotach::hip
