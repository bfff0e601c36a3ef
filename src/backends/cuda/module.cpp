#include "backends/cuda/module.hpp"

#include <algorithm>
#include <bit>

#include <fmt/format.h>

#include "base/text.hpp"
#include "runtime/module_checks.hpp"

namespace isotach::cuda {
namespace {

void load_code(Kernel& kernel, const Module& module) {
  std::string log(64 * kib, '\0');
  std::array options{jit_error_log, jit_error_log_bytes};
  // An option that is a number stands in the place of a pointer.
  std::array<void*, 2> values{log.data(), std::bit_cast<void*>(log.size() - 1)};
  const Result result = api().module_load_with(kernel.module.out(), module.code.c_str(),
                                               options.size(), options.data(), values.data());
  if (result == Result::invalid_ptx || result == Result::unsupported_ptx_version ||
      result == Result::invalid_image || result == Result::no_binary_for_gpu) {
    log.resize(log.find('\0'));
    throw Error(
        ErrorKind::compile,
        fmt::format("the driver refuses {}: {}\n{}", module.name, describe(result), trim(log)),
        "correct the code, or make it for this GPU with a CUDA no newer than the driver's");
  }
  check(result, "load a kernel");
  check(api().module_function(&kernel.function, kernel.module.get(), module.entry.c_str()),
        "find a kernel's entry point");
}

u64 attribute_of(const Kernel& kernel, int attribute) {
  int value = 0;
  check(api().function_attribute(&value, attribute, kernel.function), "describe a kernel");
  return narrow<u64>(value);
}

void fill_symbols(const PrimaryContext& context, const Kernel& kernel, const Module& module) {
  // Loading runs beside other threads' work, so it stays off the device's queue.
  Owned<Handle> stream(context, api().stream_destroy);
  for (const Slot& slot : module.slots) {
    if (slot.kind != Slot::Kind::symbol || slot.contents.empty()) continue;
    Pointer address = 0;
    std::size_t bytes = 0;
    const Result found =
        api().module_symbol(&address, &bytes, kernel.module.get(), slot.name.c_str());
    if (found == Result::not_found) continue;  // the assembler saw that nothing reads it
    check(found, "find a __constant__ variable");
    ensure(slot.contents.size() <= bytes, "a symbol's contents overrun it");
    if (stream.get() == nullptr)
      check(api().stream_create(stream.out(), stream_non_blocking), "create a stream");
    check(api().write(address, slot.contents.data(), slot.contents.size(), stream.get()),
          "fill a __constant__ variable");
    check(api().stream_wait(stream.get()), "fill a __constant__ variable");
  }
}

}  // namespace

void reserve_shared_memory(Kernel& kernel, std::string_view name, u64 dynamic, u64 most) {
  check_shared_bytes(name, attribute_of(kernel, function_shared_bytes), dynamic, most);
  kernel.dynamic_shared_bytes = narrow<unsigned>(dynamic);
  if (dynamic <= attribute_of(kernel, function_most_dynamic_shared_bytes)) return;
  check(api().set_function_attribute(kernel.function, function_most_dynamic_shared_bytes,
                                     narrow<int>(dynamic)),
        "give a kernel more shared memory");
}

std::unique_ptr<Kernel> load_kernel(const PrimaryContext& context, const Module& module,
                                    u64 shared_bytes) {
  const Current current(context);
  auto kernel = std::make_unique<Kernel>(context);
  load_code(*kernel, module);
  check_group_threads(module, attribute_of(*kernel, function_most_threads),
                      attribute_of(*kernel, function_registers));
  reserve_shared_memory(*kernel, module.name, module.dynamic_shared_bytes, shared_bytes);
  fill_symbols(context, *kernel, module);
  kernel->threads = module.threads;
  kernel->parameters = ParameterList(module);
  return kernel;
}

}  // namespace isotach::cuda
