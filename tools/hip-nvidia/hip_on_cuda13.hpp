#pragma once

// HIP 5.2's headers for its NVIDIA platform, as they are, on CUDA 13. They name things that CUDA
// has since dropped or changed, none of which isotach calls.

#include <cstring>

#include <cuda.h>
#include <cuda_fp16.h>
#include <cuda_runtime_api.h>

struct PropertiesOfCuda12 : cudaDeviceProp {
  int clockRate{};
  int memoryClockRate{};
  int computeMode{};
  int kernelExecTimeoutEnabled{};
  int cooperativeMultiDeviceLaunch{};
};

#define cudaDeviceProp PropertiesOfCuda12
#define cudaDevAttrCooperativeMultiDeviceLaunch cudaDevAttrMax

#undef cuCtxCreate
#define cuCtxCreate(...) CUDA_ERROR_NOT_SUPPORTED
#define cudaBindTexture(...) cudaErrorNotSupported
#define cudaBindTexture2D(...) cudaErrorNotSupported
#define cudaGetTextureAlignmentOffset(...) cudaErrorNotSupported
#define cudaLaunchCooperativeKernelMultiDevice(...) cudaErrorNotSupported
#define cudaMemAdvise(...) cudaErrorNotSupported
#define cudaMemPrefetchAsync(...) cudaErrorNotSupported

// hipDeviceGetUuid copies its 16 bytes with strncpy, and so loses all that follow a zero.
#define strncpy std::memcpy

#define __HIP_PLATFORM_NVIDIA__
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>

#undef strncpy
