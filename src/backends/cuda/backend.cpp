#include "backends/cuda/backend.hpp"

#include <algorithm>
#include <bit>
#include <optional>

#include <fmt/format.h>

#include "backends/cuda/foreign.hpp"
#include "backends/cuda/module.hpp"
#include "backends/cuda/nvrtc.hpp"
#include "backends/cuda/stream.hpp"
#include "base/text.hpp"

namespace isotach::cuda {
namespace {

class CudaDriver final : public Driver {
 public:
  CudaDriver(int device, Target target, std::shared_ptr<const Nvrtc> compiler,
             std::optional<Handle> stream)
      : target_(std::move(target)),
        compiler_(std::move(compiler)),
        context_(device),
        stream_(context_, stream) {}

  Target target() const override { return target_; }

  std::unique_ptr<Allocation> allocate(u64 bytes) override {
    const Current current(context_);
    auto memory = std::make_unique<Memory>(context_);
    // compute-sanitizer counts a cp.async as 16 aligned bytes, even if told to read fewer.
    check(api().allocate(memory->pointer.out(), round_up(bytes, 16)), "allocate memory");
    return memory;
  }

  std::unique_ptr<Allocation> allocate_readback(u64 bytes) override {
    const Current current(context_);
    auto memory = std::make_unique<Memory>(context_);
    check(api().host_allocate(memory->mapped.out(), bytes, host_memory_mapped), "allocate memory");
    return memory;
  }

  std::unique_ptr<Allocation> borrow(const Loan& loan) override {
    if (loan.memory.kind != Foreign::address) return nullptr;
    auto memory = std::make_unique<Memory>(context_);
    memory->borrowed = std::bit_cast<Pointer>(loan.memory.handle);
    if (!loan.is_trusted && loan.begin != loan.end)
      check_memory(context_, first_stream_, memory->borrowed + loan.begin, loan.end - loan.begin);
    return memory;
  }

  std::unique_ptr<Program> load(const Source& source, const CompileCache& cache) override {
    const std::string binary = cache.compile(*compiler_, source);
    const Current current(context_);
    auto kernel = std::make_unique<Kernel>(context_);
    check(api().module_load(kernel->module.out(), binary.data()), "load a kernel");
    check(api().module_function(&kernel->function, kernel->module.get(), source.entry.c_str()),
          "find a kernel's entry point");
    reserve_shared_memory(*kernel, source.name, source.dynamic_shared_bytes,
                          target_.limits.dynamic_shared_bytes);
    kernel->threads = source.threads;
    kernel->starts_early = source.starts_early;
    kernel->parameters = ParameterList(source);
    return kernel;
  }

  std::unique_ptr<Program> load_module(const Module& module,
                                       const CompileCache& /*cache*/) override {
    return load_kernel(context_, module, target_.limits.dynamic_shared_bytes);
  }

  Queue& queue() override { return stream_; }

 private:
  Target target_;
  std::shared_ptr<const Nvrtc> compiler_;
  PrimaryContext context_;
  Stream stream_;
  Handle first_stream_ = stream_.native();  // since borrowing does not lock the queue
};

/// 0 if the driver does not tell.
int optional_attribute(int device, int attribute) {
  int value = 0;
  return api().device_attribute(&value, attribute, device) == Result::success ? value : 0;
}

/// Memory moves data on both edges of its clock.
double peak_bytes_per_second(int device) {
  return 2e3 * optional_attribute(device, attribute_memory_kilohertz) *
         optional_attribute(device, attribute_memory_bus_bits) / 8;
}

Adapter adapter(int ordinal, std::optional<Handle> stream = {}) {
  int driver_version = 0;
  int device = 0;
  std::array<char, 256> name{};
  std::array<std::uint8_t, 16> uuid{};
  std::size_t memory = 0;
  int major = 0;
  int minor = 0;
  int shared_bytes = 0;
  for (const Result result :
       {api().driver_version(&driver_version), api().device_get(&device, ordinal),
        api().device_name(name.data(), name.size() - 1, device), api().device_uuid(&uuid, device),
        api().device_memory(&memory, device),
        api().device_attribute(&major, attribute_capability_major, device),
        api().device_attribute(&minor, attribute_capability_minor, device),
        api().device_attribute(&shared_bytes, attribute_most_shared_bytes, device)}) {
    check(result, "describe a device");
  }
  Target target = portable_target(Dialect::cuda);
  target.architecture = 10 * major + minor;
  target.cuda_major = driver_version / 1000;
  target.compute_units =
      narrow<std::uint32_t>(optional_attribute(device, attribute_multiprocessors));
  target.peak_bytes_per_second = peak_bytes_per_second(device);
  target.limits.dynamic_shared_bytes =
      std::max(target.limits.shared_bytes, narrow<u64>(shared_bytes));
  const auto compiler = std::make_shared<const Nvrtc>(target.architecture, target.cuda_major);
  return {{.name = name.data(),
           .uuid = format_uuid(uuid),
           .driver = fmt::format("CUDA {}.{}", driver_version / 1000, driver_version % 1000 / 10),
           .compiler = compiler->version(),
           .memory_bytes = memory},
          [=] { return std::make_unique<CudaDriver>(device, target, compiler, stream); }};
}

int count_devices() {
  check(api().init(0), "start");
  int count = 0;
  check(api().device_count(&count), "count its devices");
  if (count == 0) throw Error(ErrorKind::device, "CUDA sees no GPU", "check CUDA_VISIBLE_DEVICES");
  return count;
}

}  // namespace

std::vector<Adapter> adapters() {
  const int count = count_devices();
  std::vector<Adapter> found;
  for (int i = 0; i < count; ++i) found.push_back(adapter(i));
  return found;
}

Adoption adopt(int device, void* stream) {
  if (const int count = count_devices(); device < 0 || device >= count) {
    throw Error(ErrorKind::device, fmt::format("adopt: there is no cuda:{}", device),
                fmt::format("name the stream's device, of the {} that CUDA sees", count));
  }
  const Adapter found = adapter(device, stream);
  return {found.info, found.open()};
}

}  // namespace isotach::cuda
