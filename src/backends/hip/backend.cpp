#include "backends/hip/backend.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <utility>

#include <fmt/format.h>

#include "backends/hip/hiprtc.hpp"
#include "backends/hip/module.hpp"
#include "backends/hip/stream.hpp"
#include "base/system.hpp"
#include "base/text.hpp"

namespace isotach::hip {
namespace {

class HipDriver final : public Driver {
 public:
  HipDriver(int device, Target target, std::shared_ptr<const Hiprtc> compiler)
      : device_(device),
        target_(std::move(target)),
        compiler_(std::move(compiler)),
        stream_(device) {}

  Target target() const override { return target_; }

  std::unique_ptr<Allocation> allocate(u64 bytes) override {
    const Current current(device_);
    auto memory = std::make_unique<Memory>(device_);
    check(api().allocate(memory->pointer.out(), bytes), "allocate memory");
    return memory;
  }

  std::unique_ptr<Program> load(const Source& source, const CompileCache& cache) override {
    return load_kernel(device_, source, cache.compile(*compiler_, source));
  }

  std::unique_ptr<Program> load_module(const Module& module,
                                       const CompileCache& /*cache*/) override {
    return load_kernel(device_, module, target_.limits.shared_bytes);
  }

  Queue& queue() override { return stream_; }

 private:
  int device_;
  Target target_;
  std::shared_ptr<const Hiprtc> compiler_;
  Stream stream_;
};

int attribute_of(int device, int attribute) {
  int value = 0;
  check(api().device_attribute(&value, attribute, device), "describe a device");
  return value;
}

/// Without features such as ":xnack-". Code that names none runs however they are set.
std::string amd_chip_of(int device) {
  Properties properties{};
  check(api().device_properties(&properties, device), "describe a device");
  properties.chip.back() = '\0';
  return std::string(split(properties.chip.data(), ':').front());
}

/// How many bits a pin of the memory bus carries in one tick of the clock that HIP reports. That
/// depends on the kind of memory, which only the chip tells, and for Radeons it does not.
int bits_per_tick(const Target& target) {
  const std::string& chip = target.amd_chip;
  if (target.vendor == Vendor::nvidia) return 2;
  if (chip == "gfx906" || chip == "gfx908" || chip == "gfx90a") return 2;  // HBM2
  return chip.starts_with("gfx94") ? 4 : 0;                                // HBM3
}

Target target_of(int device, int driver_version) {
  Target target = portable_target(Dialect::hip);
  if (api().platform == Platform::amd) {
    target.vendor = Vendor::amd;
    target.amd_chip = amd_chip_of(device);
  } else {
    target.vendor = Vendor::nvidia;
    target.limits = cuda_limits();
    target.architecture = 10 * attribute_of(device, attribute_capability_major) +
                          attribute_of(device, attribute_capability_minor);
    target.cuda_major = driver_version / 1000;
  }
  target.limits.shared_bytes = narrow<u64>(attribute_of(device, attribute_shared_bytes));
  target.compute_units = narrow<std::uint32_t>(attribute_of(device, attribute_compute_units));
  target.peak_bytes_per_second = 1e3 * attribute_of(device, attribute_memory_kilohertz) *
                                 attribute_of(device, attribute_memory_bus_bits) *
                                 bits_per_tick(target) / 8;
  return target;
}

/// AMD's is a serial number as 16 characters. GPUs that have none all give the same stand-in.
std::string uuid_of(int device) {
  Uuid uuid{};
  check(api().device_uuid(&uuid, device), "describe a device");
  const auto is_digit = [](std::uint8_t c) { return std::isxdigit(c) != 0; };
  if (api().platform == Platform::amd && !std::ranges::all_of(uuid, is_digit)) return {};
  return format_uuid(uuid);
}

std::string driver_name(int version) {
  if (api().platform == Platform::amd)
    return fmt::format("HIP {}.{}", version / 10'000'000, version / 100'000 % 100);
  return fmt::format("HIP's NVIDIA platform on CUDA {}.{}", version / 1000, version % 1000 / 10);
}

Adapter adapter(int device, int driver_version) {
  std::array<char, 256> name{};
  std::size_t memory = 0;
  check(api().device_name(name.data(), name.size() - 1, device), "describe a device");
  check(api().device_memory(&memory, device), "describe a device");
  const Target target = target_of(device, driver_version);
  const auto compiler = std::make_shared<const Hiprtc>(
      target.amd_chip.empty() ? fmt::format("compute_{}", target.architecture) : target.amd_chip,
      api().platform);
  return {{.name = name.front() != '\0' ? std::string(name.data()) : target.amd_chip,
           .uuid = uuid_of(device),
           .driver = driver_name(driver_version),
           .compiler = compiler->version(),
           .memory_bytes = memory},
          [=] { return std::make_unique<HipDriver>(device, target, compiler); }};
}

/// ROCm brings LLVM with it, which is slow to load only to be told that there is no GPU.
bool may_have_a_gpu() {
  if (chosen_platform() == Platform::nvidia || environment("ROCM_PATH")) return true;
  std::error_code ignored;
  return std::filesystem::exists("/dev/kfd", ignored) ||
         std::filesystem::exists("/dev/dxg", ignored);  // under Windows
}

}  // namespace

std::vector<Adapter> adapters() {
  if (!may_have_a_gpu()) {
    throw Error(ErrorKind::device, "there is no /dev/kfd",
                "HIP needs an AMD GPU, its amdgpu driver and ROCm");
  }
  int count = 0;
  const Result counted = api().device_count(&count);
  if (counted != Result::no_device) check(counted, "count its devices");
  if (counted == Result::no_device || count == 0) {
    throw Error(ErrorKind::device, "HIP sees no GPU",
                api().platform == Platform::amd
                    ? "HIP needs an AMD GPU and the right to open /dev/kfd; also check "
                      "HIP_VISIBLE_DEVICES and ROCR_VISIBLE_DEVICES"
                    : "check CUDA_VISIBLE_DEVICES");
  }
  int driver_version = 0;
  check(api().driver_version(&driver_version), "give its version");

  std::vector<Adapter> found(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) found[static_cast<std::size_t>(i)] = adapter(i, driver_version);
  return found;
}

}  // namespace isotach::hip
