// HIP's NVIDIA platform is inline functions over CUDA, with no library to load. This compiles those
// that the hip back end calls, and exports a pointer to each as isotach_NAME.

#include <cstddef>

#include "backends/hip/abi.hpp"
#include "hip_on_cuda13.hpp"

namespace isotach::hip {

static_assert(static_cast<int>(Result::success) == hipSuccess);
static_assert(static_cast<int>(Result::out_of_memory) == hipErrorOutOfMemory);
static_assert(static_cast<int>(Result::no_device) == hipErrorNoDevice);
static_assert(static_cast<int>(Result::invalid_image) == hipErrorInvalidImage);
static_assert(static_cast<int>(Result::no_binary_for_gpu) == hipErrorNoBinaryForGpu);
static_assert(static_cast<int>(Result::invalid_kernel_file) == hipErrorInvalidKernelFile);
static_assert(static_cast<int>(Result::not_found) == hipErrorNotFound);

static_assert(attribute_capability_major == hipDeviceAttributeComputeCapabilityMajor);
static_assert(attribute_capability_minor == hipDeviceAttributeComputeCapabilityMinor);
static_assert(attribute_memory_bus_bits == hipDeviceAttributeMemoryBusWidth);
static_assert(attribute_memory_kilohertz == hipDeviceAttributeMemoryClockRate);
static_assert(attribute_compute_units == hipDeviceAttributeMultiprocessorCount);
static_assert(attribute_shared_bytes == hipDeviceAttributeMaxSharedMemoryPerBlock);
static_assert(function_most_threads == HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
static_assert(function_shared_bytes == HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
static_assert(stream_non_blocking == hipStreamNonBlocking);

static_assert(sizeof(Pointer) == sizeof(hipDeviceptr_t));
static_assert(sizeof(Uuid) == sizeof(hipUUID));
static_assert(sizeof(Properties) == sizeof(hipDeviceProp_t));
static_assert(offsetof(Properties, chip) == offsetof(hipDeviceProp_t, gcnArchName));

}  // namespace isotach::hip

#define EXPORT_AS(name, function) \
  extern "C" [[gnu::visibility("default")]] const auto isotach_##name = function;
#define EXPORT(name) EXPORT_AS(name, &name)

EXPORT(hipDriverGetVersion)
EXPORT(hipGetErrorString)
EXPORT(hipGetDeviceCount)
EXPORT(hipGetDevice)
EXPORT(hipSetDevice)
EXPORT(hipDeviceGetName)
EXPORT(hipDeviceGetUuid)
EXPORT(hipDeviceTotalMem)
EXPORT(hipDeviceGetAttribute)
EXPORT(hipGetDeviceProperties)
EXPORT(hipFree)
EXPORT(hipMemcpyHtoDAsync)
EXPORT(hipMemcpyDtoHAsync)
EXPORT(hipMemcpyDtoDAsync)
EXPORT(hipMemsetD32Async)
EXPORT(hipModuleLoadData)
EXPORT(hipModuleUnload)
EXPORT(hipModuleGetFunction)
EXPORT(hipModuleGetGlobal)
EXPORT(hipFuncGetAttribute)
EXPORT(hipModuleLaunchKernel)
EXPORT(hipStreamCreateWithFlags)
EXPORT(hipStreamDestroy)
EXPORT(hipStreamSynchronize)
EXPORT(hipEventCreate)
EXPORT(hipEventDestroy)
EXPORT(hipEventRecord)
EXPORT(hipEventSynchronize)
EXPORT(hipEventElapsedTime)
EXPORT(hiprtcVersion)
EXPORT(hiprtcGetErrorString)
EXPORT(hiprtcCreateProgram)
EXPORT(hiprtcDestroyProgram)
EXPORT(hiprtcCompileProgram)
EXPORT(hiprtcGetProgramLogSize)
EXPORT(hiprtcGetProgramLog)
EXPORT(hiprtcGetCodeSize)
EXPORT(hiprtcGetCode)
EXPORT_AS(hipMalloc, static_cast<hipError_t (*)(void**, std::size_t)>(hipMalloc))  // overloaded
