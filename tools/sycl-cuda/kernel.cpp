// Programs, kernels, their arguments and their launches.

#include <algorithm>
#include <array>
#include <limits>
#include <vector>

#include "adapter.hpp"

using adapter::check;
using adapter::Failure;
using adapter::Gpu;
using adapter::on_gpu;
using adapter::Reply;
using std::size_t;
using std::uint32_t;

namespace {

struct Argument {
  std::vector<std::byte> value;
  size_t local_bytes = 0;  ///< Of a local accessor, whose value is its offset in shared memory.
};

}  // namespace

struct ur_program_handle_t_ : adapter::Counted {
  std::vector<std::uint8_t> fat_binary;
  std::shared_ptr<CUmod_st> module;  ///< Once it is built.
};

/// libsycl holds a lock from a kernel's first argument to its launch.
struct ur_kernel_handle_t_ : adapter::Counted {
  std::shared_ptr<CUmod_st> module;
  CUfunction function = nullptr;
  std::vector<Argument> arguments;
  std::vector<void*> values;  ///< Kept so that a launch need not allocate.
};

namespace {

ur_result_t set_argument(ur_kernel_handle_t kernel, uint32_t index, const void* value, size_t bytes,
                         size_t local_bytes = 0) {
  if (kernel->arguments.size() <= index) kernel->arguments.resize(size_t{index} + 1);
  Argument& argument = kernel->arguments[index];
  const auto* first = static_cast<const std::byte*>(value);
  argument.value.assign(first, first + bytes);
  argument.local_bytes = local_bytes;
  return UR_RESULT_SUCCESS;
}

/// Gives each local accessor its place in dynamic shared memory, and returns the size of that.
uint32_t place_local_accessors(std::vector<Argument>& arguments) {
  constexpr uint32_t alignment = 128;  // of SYCL's widest vector
  uint32_t end = 0;
  for (Argument& argument : arguments) {
    if (argument.local_bytes == 0) continue;
    const uint32_t offset = (end + alignment - 1) / alignment * alignment;
    std::memcpy(argument.value.data(), &offset, sizeof offset);
    end = offset + static_cast<uint32_t>(argument.local_bytes);
  }
  return end;
}

size_t attribute_of(CUfunction function, CUfunction_attribute attribute) {
  int value = 0;
  check(cuFuncGetAttribute(&value, attribute, function), "describe a kernel");
  return static_cast<size_t>(value);
}

/// For a plain range. Its kernel has no guard, so the size must divide it.
size_t default_group_size(size_t items) {
  size_t size = std::clamp<size_t>(items, 1, 256);
  while (items % size != 0) --size;
  return size;
}

struct Grid {
  std::array<uint32_t, 3> groups{1, 1, 1};
  std::array<uint32_t, 3> threads{1, 1, 1};
};

/// libsycl has put the fastest dimension first. `group` is null for a plain range.
Grid grid_of(uint32_t dimensions, const size_t* offset, const size_t* items, const size_t* group) {
  Grid grid;
  for (uint32_t d = 0; d < dimensions; ++d) {
    if (offset != nullptr && offset[d] != 0)
      throw Failure{UR_RESULT_ERROR_UNSUPPORTED_FEATURE, "global offsets are not implemented"};
    const size_t threads = group != nullptr ? group[d] : d == 0 ? default_group_size(items[d]) : 1;
    if (threads == 0 || items[d] % threads != 0 ||
        std::max(threads, items[d] / threads) > std::numeric_limits<uint32_t>::max())
      throw Failure{UR_RESULT_ERROR_INVALID_WORK_GROUP_SIZE};
    grid.threads.at(d) = static_cast<uint32_t>(threads);
    grid.groups.at(d) = static_cast<uint32_t>(items[d] / threads);
  }
  return grid;
}

}  // namespace

ur_result_t urProgramCreateWithBinary(ur_context_handle_t, uint32_t, ur_device_handle_t*,
                                      size_t* lengths, const std::uint8_t** binaries,
                                      const ur_program_properties_t*,
                                      ur_program_handle_t* program) {
  return on_gpu([&](const Gpu&) {
    *program = new ur_program_handle_t_{{}, {binaries[0], binaries[0] + lengths[0]}, nullptr};
  });
}

ur_result_t urProgramBuildExp(ur_program_handle_t program, uint32_t, ur_device_handle_t*,
                              const char*) {
  return on_gpu([&](const Gpu&) {
    CUmodule module = nullptr;
    check(cuModuleLoadData(&module, program->fat_binary.data()), "load a program");
    program->module = {module, cuModuleUnload};
  });
}

ur_result_t urProgramRetain(ur_program_handle_t program) { return adapter::retain(program); }
ur_result_t urProgramRelease(ur_program_handle_t program) { return adapter::release(program); }

ur_result_t urKernelCreate(ur_program_handle_t program, const char* name,
                           ur_kernel_handle_t* kernel) {
  return on_gpu([&](const Gpu&) {
    CUfunction function = nullptr;
    check(cuModuleGetFunction(&function, program->module.get(), name), "find a kernel");
    *kernel = new ur_kernel_handle_t_{{}, program->module, function, {}, {}};
  });
}

ur_result_t urKernelRetain(ur_kernel_handle_t kernel) { return adapter::retain(kernel); }
ur_result_t urKernelRelease(ur_kernel_handle_t kernel) { return adapter::release(kernel); }

ur_result_t urKernelGetGroupInfo(ur_kernel_handle_t kernel, ur_device_handle_t,
                                 ur_kernel_group_info_t question, size_t room, void* value,
                                 size_t* size) {
  return on_gpu([&](const Gpu&) {
    const Reply reply(room, value, size);
    switch (question) {
      case UR_KERNEL_GROUP_INFO_WORK_GROUP_SIZE:
        return reply(attribute_of(kernel->function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
      case UR_KERNEL_GROUP_INFO_LOCAL_MEM_SIZE:
        return reply(attribute_of(kernel->function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES));
      case UR_KERNEL_GROUP_INFO_PRIVATE_MEM_SIZE:
        return reply(attribute_of(kernel->function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES));
      case UR_KERNEL_GROUP_INFO_COMPILE_WORK_GROUP_SIZE:  // asked for a plain range: none
        return reply(std::array<size_t, 3>{});
      default: Reply::unknown();
    }
  });
}

/// It only tells of memory that a kernel reaches through pointers, which CUDA need not know.
ur_result_t urKernelSetExecInfo(ur_kernel_handle_t, ur_kernel_exec_info_t, size_t,
                                const ur_kernel_exec_info_properties_t*, const void*) {
  return UR_RESULT_SUCCESS;
}

ur_result_t urKernelSetArgValue(ur_kernel_handle_t kernel, uint32_t index, size_t bytes,
                                const ur_kernel_arg_value_properties_t*, const void* value) {
  return set_argument(kernel, index, value, bytes);
}

ur_result_t urKernelSetArgPointer(ur_kernel_handle_t kernel, uint32_t index,
                                  const ur_kernel_arg_pointer_properties_t*, const void* pointer) {
  return set_argument(kernel, index, static_cast<const void*>(&pointer), sizeof pointer);
}

ur_result_t urKernelSetArgMemObj(ur_kernel_handle_t kernel, uint32_t index,
                                 const ur_kernel_arg_mem_obj_properties_t*,
                                 ur_mem_handle_t buffer) {
  const CUdeviceptr address = buffer != nullptr ? buffer->address : 0;
  return set_argument(kernel, index, &address, sizeof address);
}

ur_result_t urKernelSetArgLocal(ur_kernel_handle_t kernel, uint32_t index, size_t bytes,
                                const ur_kernel_arg_local_properties_t*) {
  const uint32_t offset = 0;
  return set_argument(kernel, index, &offset, sizeof offset, bytes);
}

ur_result_t urEnqueueKernelLaunch(ur_queue_handle_t queue, ur_kernel_handle_t kernel,
                                  uint32_t dimensions, const size_t* offset, const size_t* items,
                                  const size_t* group, uint32_t property_count,
                                  const ur_kernel_launch_property_t*, uint32_t,
                                  const ur_event_handle_t*, ur_event_handle_t* event) {
  return adapter::enqueue(queue, event, [&](CUstream stream) {
    if (property_count != 0)
      throw Failure{UR_RESULT_ERROR_UNSUPPORTED_FEATURE, "launch properties are not implemented"};
    if (std::count(items, items + dimensions, size_t{0}) != 0) return;
    const auto [groups, threads] = grid_of(dimensions, offset, items, group);
    const uint32_t shared_bytes = place_local_accessors(kernel->arguments);
    kernel->values.clear();
    for (Argument& argument : kernel->arguments) kernel->values.push_back(argument.value.data());
    check(cuLaunchKernel(kernel->function, groups[0], groups[1], groups[2], threads[0], threads[1],
                         threads[2], shared_bytes, stream, kernel->values.data(), nullptr),
          "launch a kernel");
  });
}
