#include "backends/opencl/api.hpp"

#include <fmt/format.h>

#include "base/error.hpp"

namespace isotach::opencl {
namespace {

/// Those that the calls we make can return.
std::string_view name_of(cl_int status) {
#define ISOTACH_NAME(code) \
  case code: return #code
  switch (status) {
    ISOTACH_NAME(CL_DEVICE_NOT_FOUND);
    ISOTACH_NAME(CL_DEVICE_NOT_AVAILABLE);
    ISOTACH_NAME(CL_COMPILER_NOT_AVAILABLE);
    ISOTACH_NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
    ISOTACH_NAME(CL_OUT_OF_RESOURCES);
    ISOTACH_NAME(CL_OUT_OF_HOST_MEMORY);
    ISOTACH_NAME(CL_PROFILING_INFO_NOT_AVAILABLE);
    ISOTACH_NAME(CL_BUILD_PROGRAM_FAILURE);
    ISOTACH_NAME(CL_MISALIGNED_SUB_BUFFER_OFFSET);
    ISOTACH_NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    ISOTACH_NAME(CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
    ISOTACH_NAME(CL_INVALID_VALUE);
    ISOTACH_NAME(CL_INVALID_DEVICE);
    ISOTACH_NAME(CL_INVALID_CONTEXT);
    ISOTACH_NAME(CL_INVALID_COMMAND_QUEUE);
    ISOTACH_NAME(CL_INVALID_MEM_OBJECT);
    ISOTACH_NAME(CL_INVALID_BINARY);
    ISOTACH_NAME(CL_INVALID_BUILD_OPTIONS);
    ISOTACH_NAME(CL_INVALID_PROGRAM_EXECUTABLE);
    ISOTACH_NAME(CL_INVALID_KERNEL_NAME);
    ISOTACH_NAME(CL_INVALID_ARG_INDEX);
    ISOTACH_NAME(CL_INVALID_ARG_VALUE);
    ISOTACH_NAME(CL_INVALID_ARG_SIZE);
    ISOTACH_NAME(CL_INVALID_KERNEL_ARGS);
    ISOTACH_NAME(CL_INVALID_WORK_GROUP_SIZE);
    ISOTACH_NAME(CL_INVALID_WORK_ITEM_SIZE);
    ISOTACH_NAME(CL_INVALID_OPERATION);
    ISOTACH_NAME(CL_INVALID_BUFFER_SIZE);
    ISOTACH_NAME(CL_INVALID_GLOBAL_WORK_SIZE);
    default: return "unknown error";
  }
#undef ISOTACH_NAME
}

}  // namespace

std::string describe(cl_int status) {
  return fmt::format("{} (error {})", name_of(status), status);
}

void check(cl_int status, std::string_view action) {
  if (status == CL_SUCCESS) return;
  const std::string problem = fmt::format("OpenCL failed to {}: {}", action, describe(status));
  if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY)
    throw Error(ErrorKind::out_of_memory, problem, "use a smaller size, or free some memory");
  throw Error(ErrorKind::device, problem,
              "check the device with clinfo; after a kernel's fault, a GPU needs a new process");
}

}  // namespace isotach::opencl
