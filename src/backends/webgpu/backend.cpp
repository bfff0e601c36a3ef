#include "backends/webgpu/backend.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "backends/webgpu/queue.hpp"
#include "backends/webgpu/user_pipeline.hpp"
#include "runtime/webgpu_rules.hpp"

namespace isotach::webgpu {
namespace {

using OwnedDevice = Owned<WGPUDevice, &Api::DeviceRelease>;

// These are wgpu's own; the standard has no f64, and spells subgroups differently.
constexpr auto feature_f64 = static_cast<WGPUFeatureName>(WGPUNativeFeature_ShaderF64);
constexpr auto feature_subgroups = static_cast<WGPUFeatureName>(WGPUNativeFeature_Subgroup);

/// A device is opened with all of these that its adapter has, since a user's kernel may need any.
constexpr std::array wanted_features{
    WGPUFeatureName_TimestampQuery,
    WGPUFeatureName_ShaderF16,
    feature_f64,
    feature_subgroups,
    static_cast<WGPUFeatureName>(WGPUNativeFeature_SubgroupBarrier),
    static_cast<WGPUFeatureName>(WGPUNativeFeature_ShaderInt64),
    static_cast<WGPUFeatureName>(WGPUNativeFeature_PushConstants)};

/// What an adapter says of itself.
struct Physical {
  WGPUAdapter handle = nullptr;  ///< Lives as long as the instance.
  DeviceInfo info;
  Target target;
  WGPULimits limits{};
  WGPUNativeLimits native_limits{};
  bool has_timestamps = false;
};

std::string wgpu_version() {
  const std::uint32_t version = wgpu().GetVersion();
  if (version == 0) return "wgpu-native";
  return fmt::format("wgpu-native {}.{}.{}", version >> 24U, (version >> 16U) & 0xFFU,
                     (version >> 8U) & 0xFFU);
}

Physical describe(WGPUAdapter handle) {
  const auto has = [&](WGPUFeatureName feature) {
    return wgpu().AdapterHasFeature(handle, feature) != 0;
  };
  WGPUAdapterInfo about{};
  WGPUNativeLimits native_limits{
      .chain = {.sType = static_cast<WGPUSType>(WGPUSType_NativeLimits)}};
  WGPULimits limits{.nextInChain = &native_limits.chain};
  wgpu().AdapterGetInfo(handle, &about);
  wgpu().AdapterGetLimits(handle, &limits);
  limits.nextInChain = nullptr;
  const bool software = about.adapterType == WGPUAdapterType_CPU;
  const std::uint32_t groups = limits.maxComputeWorkgroupsPerDimension;
  Physical physical{
      .handle = handle,
      .info = {.name = to_string(about.device),
               .software = software,
               .driver =
                   fmt::format("{} {}", to_string(about.vendor), to_string(about.description)),
               .compiler = wgpu_version()},
      .target = {.dialect = Dialect::wgsl,
                 .features = {.f64 = has(feature_f64),
                              .subgroups = has(feature_subgroups),
                              .wgsl = WgslCompiler::naga},
                 .limits = {.threads_per_group = limits.maxComputeInvocationsPerWorkgroup,
                            .group_size = {limits.maxComputeWorkgroupSizeX,
                                           limits.maxComputeWorkgroupSizeY,
                                           limits.maxComputeWorkgroupSizeZ},
                            .groups = {groups, groups, groups},
                            .shared_bytes = limits.maxComputeWorkgroupStorageSize,
                            .buffers =
                                std::min(limits.maxStorageBuffersPerShaderStage, most_buffers),
                            .binding_bytes = limits.maxStorageBufferBindingSize,
                            .buffer_bytes = limits.maxBufferSize},
                 .vendor = vendor_of(about.vendorID),
                 .software = software},
      .limits = limits,
      .native_limits = native_limits,
      .has_timestamps = has(WGPUFeatureName_TimestampQuery)};
  wgpu().AdapterInfoFreeMembers(about);
  return physical;
}

OwnedDevice request_device(const Physical& physical) {
  std::vector<WGPUFeatureName> features;
  for (const WGPUFeatureName feature : wanted_features) {
    if (wgpu().AdapterHasFeature(physical.handle, feature) != 0) features.push_back(feature);
  }
  WGPUNativeLimits native_limits = physical.native_limits;
  WGPULimits limits = physical.limits;
  limits.nextInChain = &native_limits.chain;

  const auto on_lost = [](const WGPUDevice* device, WGPUDeviceLostReason, WGPUStringView message,
                          void*, void*) {
    record_error(device, WGPUErrorType_Internal, message, nullptr, nullptr);
  };
  const WGPUDeviceDescriptor descriptor{
      .requiredFeatureCount = features.size(),
      .requiredFeatures = features.data(),
      .requiredLimits = &limits,
      .deviceLostCallbackInfo = {.mode = WGPUCallbackMode_AllowSpontaneous, .callback = on_lost},
      .uncapturedErrorCallbackInfo = {.callback = record_error}};

  // wgpu-native answers before the request returns.
  OwnedDevice device;
  const auto on_answer = [](WGPURequestDeviceStatus, WGPUDevice granted, WGPUStringView message,
                            void* out, void*) {
    static_cast<OwnedDevice*>(out)->reset(granted);
    if (granted == nullptr)
      record_error(nullptr, WGPUErrorType_Internal, message, nullptr, nullptr);
  };
  wgpu().AdapterRequestDevice(
      physical.handle, &descriptor,
      {.mode = WGPUCallbackMode_AllowSpontaneous, .callback = on_answer, .userdata1 = &device});
  check("open the device");
  ensure(device != nullptr, "wgpu did not answer a request for a device");
  return device;
}

class WebGpuDriver final : public Driver {
 public:
  explicit WebGpuDriver(const Physical& physical)
      : target_(physical.target),
        module_limits_{.bind_groups = physical.limits.maxBindGroups,
                       .uniform_bytes = physical.limits.maxUniformBufferBindingSize,
                       .push_bytes = physical.native_limits.maxPushConstantSize},
        device_(request_device(physical)),
        queue_(device_.get(), groups_, physical.has_timestamps) {}

  Target target() const override { return target_; }

  std::unique_ptr<Allocation> allocate(u64 bytes) override {
    return std::make_unique<Memory>(device_.get(), bytes, groups_);
  }

  // wgpu-native takes only source, so what is cached is up to the Vulkan driver under it.
  std::unique_ptr<Program> load(const Source& source, const CompileCache& /*cache*/) override {
    return std::make_unique<Pipeline>(device_.get(), source);
  }

  std::unique_ptr<Program> load_module(const Module& module,
                                       const CompileCache& /*cache*/) override {
    check_module(module, module_limits_);
    return std::make_unique<UserPipeline>(device_.get(), module, groups_);
  }

  Queue& queue() override { return queue_; }

 private:
  Target target_;
  ModuleLimits module_limits_;
  OwnedDevice device_;
  BindGroups groups_;
  PassQueue queue_;
};

}  // namespace

std::vector<Adapter> adapters(std::span<const Adapter> natives) {
  std::vector<WGPUAdapter> handles(
      wgpu().InstanceEnumerateAdapters(wgpu().instance, nullptr, nullptr));
  if (handles.empty()) {
    throw Error(ErrorKind::device, "wgpu found no adapter",
                "install your GPU's Vulkan driver, or Mesa's lavapipe to run on the CPU");
  }
  wgpu().InstanceEnumerateAdapters(wgpu().instance, nullptr, handles.data());

  std::vector<Physical> physicals(handles.size());
  std::ranges::transform(handles, physicals.begin(), describe);
  std::vector<Adapter> found(physicals.size());
  for (std::size_t i = 0; i < found.size(); ++i) found[i].info = physicals[i].info;
  webgpu_rules::identify(found, natives);

  for (std::size_t i = 0; i < found.size(); ++i) {
    u64& largest = physicals[i].target.limits.buffer_bytes;
    largest = std::min(largest, found[i].largest_buffer);
    found[i].open = [physical = physicals[i]] { return std::make_unique<WebGpuDriver>(physical); };
  }
  return found;
}

}  // namespace isotach::webgpu
