#pragma once

#include <string>
#include <string_view>

#include "backends/hip/abi.hpp"
#include "backends/hip/platform.hpp"

namespace isotach::hip {

/// The part of HIP's runtime that isotach calls. A device is its ordinal, on both platforms.
struct Api {
  Platform platform = chosen_platform();
  Functions functions{platform, "amdhip64"};

  // clang-format off
  Result (*driver_version)(int*) = functions["hipDriverGetVersion"];
  const char* (*error_string)(Result) = functions["hipGetErrorString"];

  Result (*device_count)(int*) = functions["hipGetDeviceCount"];
  Result (*current_device)(int*) = functions["hipGetDevice"];
  Result (*set_device)(int) = functions["hipSetDevice"];
  Result (*device_name)(char*, int, int) = functions["hipDeviceGetName"];
  Result (*device_uuid)(Uuid*, int) = functions["hipDeviceGetUuid"];
  Result (*device_memory)(std::size_t*, int) = functions["hipDeviceTotalMem"];
  Result (*device_attribute)(int*, int, int) = functions["hipDeviceGetAttribute"];
  Result (*device_properties)(Properties*, int) = functions["hipGetDeviceProperties"];

  Result (*allocate)(Pointer*, std::size_t) = functions["hipMalloc"];
  Result (*free)(Pointer) = functions["hipFree"];
  Result (*write)(Pointer, const void*, std::size_t, Handle) = functions["hipMemcpyHtoDAsync"];
  Result (*read)(void*, Pointer, std::size_t, Handle) = functions["hipMemcpyDtoHAsync"];
  Result (*copy)(Pointer, Pointer, std::size_t, Handle) = functions["hipMemcpyDtoDAsync"];
  Result (*fill)(Pointer, int, std::size_t, Handle) = functions["hipMemsetD32Async"];

  Result (*module_load)(Handle*, const void*) = functions["hipModuleLoadData"];
  Result (*module_unload)(Handle) = functions["hipModuleUnload"];
  Result (*module_function)(Handle*, Handle, const char*) = functions["hipModuleGetFunction"];
  Result (*module_symbol)(Pointer*, std::size_t*, Handle, const char*) =
      functions["hipModuleGetGlobal"];
  Result (*function_attribute)(int*, int, Handle) = functions["hipFuncGetAttribute"];
  Result (*launch)(Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                   Handle, const void**, void**) = functions["hipModuleLaunchKernel"];

  Result (*stream_create)(Handle*, unsigned) = functions["hipStreamCreateWithFlags"];
  Result (*stream_destroy)(Handle) = functions["hipStreamDestroy"];
  Result (*stream_wait)(Handle) = functions["hipStreamSynchronize"];
  Result (*event_create)(Handle*) = functions["hipEventCreate"];
  Result (*event_destroy)(Handle) = functions["hipEventDestroy"];
  Result (*event_record)(Handle, Handle) = functions["hipEventRecord"];
  Result (*event_wait)(Handle) = functions["hipEventSynchronize"];
  Result (*event_elapsed)(float*, Handle, Handle) = functions["hipEventElapsedTime"];
  // clang-format on
};

/// Loads the chosen platform the first time.
const Api& api();

/// "out of memory (error 2)"
std::string describe(Result result);

/// Throws "HIP failed to `action`" unless `result` is success.
void check(Result result, std::string_view action);

}  // namespace isotach::hip
