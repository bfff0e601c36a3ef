// The loader, the adapter, the platform, the device and the context: one of each, with no state.

#include <array>
#include <string_view>

#include "adapter.hpp"

using adapter::check;
using adapter::Gpu;
using adapter::on_gpu;
using adapter::Reply;
using std::size_t;
using std::uint32_t;
using std::uint64_t;

struct ur_loader_config_handle_t_ {};
struct ur_adapter_handle_t_ {};
struct ur_platform_handle_t_ {};
struct ur_device_handle_t_ {};
struct ur_context_handle_t_ {};

namespace {

constexpr ur_result_t success = UR_RESULT_SUCCESS;

/// The platform's name, which every report gives as the device's driver.
constexpr const char* label = "isotach's development adapter for CUDA";

template <class Object>
Object* the() {
  static Object object;
  return &object;
}

template <class Object>
ur_result_t list(bool exists, uint32_t room, Object** handles, uint32_t* count) {
  if (count != nullptr) *count = exists ? 1 : 0;
  if (exists && handles != nullptr && room > 0) *handles = the<Object>();
  return success;
}

std::string driver_text() {
  int version = 0;
  check(cuDriverGetVersion(&version), "tell its version");
  return std::to_string(version / 1000) + '.' + std::to_string(version % 1000 / 10);
}

uint32_t attribute_of(CUdevice device, CUdevice_attribute attribute) {
  int value = 0;
  check(cuDeviceGetAttribute(&value, attribute, device), "describe the GPU");
  return static_cast<uint32_t>(value);
}

std::string name_of(CUdevice device) {
  std::array<char, 256> name{};
  check(cuDeviceGetName(name.data(), name.size(), device), "name the GPU");
  return name.data();
}

CUuuid uuid_of(CUdevice device) {
  CUuuid uuid{};
  check(cuDeviceGetUuid(&uuid, device), "identify the GPU");
  return uuid;
}

uint64_t memory_of(CUdevice device) {
  size_t bytes = 0;
  check(cuDeviceTotalMem(&bytes, device), "measure the GPU's memory");
  return bytes;
}

void describe(CUdevice device, ur_device_info_t question, const Reply& reply) {
  using Extent = std::array<size_t, 3>;
#define GPU(name) attribute_of(device, CU_DEVICE_ATTRIBUTE_##name)
  switch (question) {
    case UR_DEVICE_INFO_TYPE: return reply(UR_DEVICE_TYPE_GPU);
    case UR_DEVICE_INFO_NAME: return reply.text(name_of(device));
    case UR_DEVICE_INFO_UUID: return reply(uuid_of(device));
    case UR_DEVICE_INFO_VENDOR: return reply.text("NVIDIA Corporation");
    case UR_DEVICE_INFO_VENDOR_ID: return reply(uint32_t{0x10de});
    case UR_DEVICE_INFO_DRIVER_VERSION: return reply.text(driver_text());
    case UR_DEVICE_INFO_VERSION:  // libsycl reads the architecture from this: "9.0"
    case UR_DEVICE_INFO_BACKEND_RUNTIME_VERSION:
      return reply.text(std::to_string(GPU(COMPUTE_CAPABILITY_MAJOR)) + '.' +
                        std::to_string(GPU(COMPUTE_CAPABILITY_MINOR)));
    case UR_DEVICE_INFO_PLATFORM: return reply(the<ur_platform_handle_t_>());
    case UR_DEVICE_INFO_PARENT_DEVICE:
    case UR_DEVICE_INFO_COMPOSITE_DEVICE: return reply(ur_device_handle_t{});
    case UR_DEVICE_INFO_PARTITION_MAX_SUB_DEVICES: return reply(uint32_t{0});

    case UR_DEVICE_INFO_MAX_COMPUTE_UNITS:
    case UR_DEVICE_INFO_NUM_COMPUTE_UNITS: return reply(GPU(MULTIPROCESSOR_COUNT));
    case UR_DEVICE_INFO_MAX_CLOCK_FREQUENCY: return reply(GPU(CLOCK_RATE) / 1000);
    case UR_DEVICE_INFO_SUB_GROUP_SIZES_INTEL: return reply(GPU(WARP_SIZE));
    case UR_DEVICE_INFO_MAX_WORK_GROUP_SIZE: return reply(size_t{GPU(MAX_THREADS_PER_BLOCK)});
    case UR_DEVICE_INFO_MAX_WORK_ITEM_DIMENSIONS: return reply(uint32_t{3});
    case UR_DEVICE_INFO_MAX_WORK_ITEM_SIZES:
      return reply(Extent{GPU(MAX_BLOCK_DIM_X), GPU(MAX_BLOCK_DIM_Y), GPU(MAX_BLOCK_DIM_Z)});
    case UR_DEVICE_INFO_MAX_WORK_GROUPS_3D:
      return reply(Extent{GPU(MAX_GRID_DIM_X), GPU(MAX_GRID_DIM_Y), GPU(MAX_GRID_DIM_Z)});

    case UR_DEVICE_INFO_GLOBAL_MEM_SIZE:
    case UR_DEVICE_INFO_MAX_MEM_ALLOC_SIZE: return reply(memory_of(device));
    case UR_DEVICE_INFO_GLOBAL_MEM_CACHE_SIZE: return reply(uint64_t{GPU(L2_CACHE_SIZE)});
    case UR_DEVICE_INFO_LOCAL_MEM_SIZE: return reply(uint64_t{GPU(MAX_SHARED_MEMORY_PER_BLOCK)});
    case UR_DEVICE_INFO_LOCAL_MEM_TYPE: return reply(UR_DEVICE_LOCAL_MEM_TYPE_LOCAL);
    case UR_DEVICE_INFO_MEM_BASE_ADDR_ALIGN: return reply(uint32_t{256 * 8});  // bits
    case UR_DEVICE_INFO_MEMORY_CLOCK_RATE: return reply(GPU(MEMORY_CLOCK_RATE) / 1000);
    case UR_DEVICE_INFO_MEMORY_BUS_WIDTH: return reply(GPU(GLOBAL_MEMORY_BUS_WIDTH));
    case UR_DEVICE_INFO_USM_DEVICE_SUPPORT:
    case UR_DEVICE_INFO_USM_HOST_SUPPORT:
      return reply(uint32_t{UR_DEVICE_USM_ACCESS_CAPABILITY_FLAG_ACCESS});
    case UR_DEVICE_INFO_USM_SINGLE_SHARED_SUPPORT:
    case UR_DEVICE_INFO_USM_SYSTEM_SHARED_SUPPORT: return reply(uint32_t{0});

    case UR_DEVICE_INFO_EXTENSIONS: return reply.text("cl_khr_fp16 cl_khr_fp64");
    case UR_DEVICE_INFO_HALF_FP_CONFIG:
    case UR_DEVICE_INFO_SINGLE_FP_CONFIG:
    case UR_DEVICE_INFO_DOUBLE_FP_CONFIG:
      return reply(uint32_t{UR_DEVICE_FP_CAPABILITY_FLAG_FMA | UR_DEVICE_FP_CAPABILITY_FLAG_DENORM |
                            UR_DEVICE_FP_CAPABILITY_FLAG_INF_NAN |
                            UR_DEVICE_FP_CAPABILITY_FLAG_ROUND_TO_NEAREST});
    case UR_DEVICE_INFO_QUEUE_PROPERTIES: return reply(uint32_t{UR_QUEUE_FLAG_PROFILING_ENABLE});
    case UR_DEVICE_INFO_PROFILING_TIMER_RESOLUTION: return reply(size_t{500});  // nanoseconds
    case UR_DEVICE_INFO_AVAILABLE:
    case UR_DEVICE_INFO_COMPILER_AVAILABLE:
    case UR_DEVICE_INFO_LINKER_AVAILABLE:
    case UR_DEVICE_INFO_ATOMIC_64:
    case UR_DEVICE_INFO_TIMESTAMP_RECORDING_SUPPORT_EXP:
    case UR_DEVICE_INFO_USE_NATIVE_ASSERT: return reply(ur_bool_t{1});
    case UR_DEVICE_INFO_HOST_UNIFIED_MEMORY:
    case UR_DEVICE_INFO_IMAGE_SUPPORT: return reply(ur_bool_t{0});
    default: Reply::unknown();
  }
#undef GPU
}

}  // namespace

ur_result_t urLoaderConfigCreate(ur_loader_config_handle_t* config) {
  return list(true, 1, config, nullptr);
}
ur_result_t urLoaderConfigEnableLayer(ur_loader_config_handle_t, const char*) { return success; }
ur_result_t urLoaderConfigSetCodeLocationCallback(ur_loader_config_handle_t,
                                                  ur_code_location_callback_t, void*) {
  return success;
}
ur_result_t urLoaderConfigRelease(ur_loader_config_handle_t) { return success; }
ur_result_t urLoaderInit(ur_device_init_flags_t, ur_loader_config_handle_t) { return success; }
ur_result_t urLoaderTearDown() { return success; }

ur_result_t urAdapterGet(uint32_t room, ur_adapter_handle_t* adapters, uint32_t* count) {
  return list(adapter::find_gpu() != nullptr, room, adapters, count);
}

ur_result_t urAdapterGetInfo(ur_adapter_handle_t, ur_adapter_info_t question, size_t room,
                             void* value, size_t* size) {
  return on_gpu([&](const Gpu&) {
    if (question != UR_ADAPTER_INFO_BACKEND) Reply::unknown();
    Reply{room, value, size}(UR_BACKEND_CUDA);
  });
}

ur_result_t urAdapterSetLoggerCallback(ur_adapter_handle_t, ur_logger_callback_t, void*,
                                       ur_logger_level_t) {
  return success;
}
ur_result_t urAdapterRelease(ur_adapter_handle_t) { return success; }

ur_result_t urPlatformGet(ur_adapter_handle_t, uint32_t room, ur_platform_handle_t* platforms,
                          uint32_t* count) {
  return list(true, room, platforms, count);
}

ur_result_t urPlatformGetInfo(ur_platform_handle_t, ur_platform_info_t question, size_t room,
                              void* value, size_t* size) {
  return on_gpu([&](const Gpu&) {
    const Reply reply(room, value, size);
    switch (question) {
      case UR_PLATFORM_INFO_NAME: return reply.text(label);
      case UR_PLATFORM_INFO_VENDOR_NAME: return reply.text("isotach");
      case UR_PLATFORM_INFO_VERSION: return reply.text(driver_text());
      case UR_PLATFORM_INFO_EXTENSIONS: return reply.text("");
      case UR_PLATFORM_INFO_BACKEND: return reply(UR_BACKEND_CUDA);
      case UR_PLATFORM_INFO_ADAPTER: return reply(the<ur_adapter_handle_t_>());
      default: Reply::unknown();
    }
  });
}

ur_result_t urPlatformGetBackendOption(ur_platform_handle_t, const char*, const char** option) {
  *option = "";  // The code is compiled already.
  return success;
}

ur_result_t urDeviceGet(ur_platform_handle_t, ur_device_type_t type, uint32_t room,
                        ur_device_handle_t* devices, uint32_t* count) {
  return list(
      type == UR_DEVICE_TYPE_GPU || type == UR_DEVICE_TYPE_ALL || type == UR_DEVICE_TYPE_DEFAULT,
      room, devices, count);
}

ur_result_t urDeviceGetInfo(ur_device_handle_t, ur_device_info_t question, size_t room, void* value,
                            size_t* size) {
  return on_gpu([&](const Gpu& gpu) { describe(gpu.device, question, {room, value, size}); });
}

ur_result_t urDeviceGetGlobalTimestamps(ur_device_handle_t, uint64_t* device, uint64_t* host) {
  const uint64_t now = adapter::host_time();
  if (device != nullptr) *device = now;
  if (host != nullptr) *host = now;
  return success;
}

ur_result_t urDeviceSelectBinary(ur_device_handle_t, const ur_device_binary_t* binaries,
                                 uint32_t count, uint32_t* selected) {
  for (uint32_t i = 0; i < count; ++i) {
    if (std::string_view(binaries[i].pDeviceTargetSpec) == UR_DEVICE_BINARY_TARGET_NVPTX64) {
      *selected = i;
      return success;
    }
  }
  return UR_RESULT_ERROR_INVALID_BINARY;
}

ur_result_t urDeviceRetain(ur_device_handle_t) { return success; }
ur_result_t urDeviceRelease(ur_device_handle_t) { return success; }

ur_result_t urContextCreate(uint32_t, const ur_device_handle_t*, const ur_context_properties_t*,
                            ur_context_handle_t* context) {
  return list(true, 1, context, nullptr);
}
ur_result_t urContextRetain(ur_context_handle_t) { return success; }
ur_result_t urContextRelease(ur_context_handle_t) { return success; }
