// USM and buffers, with their copies and fills. CUDA's addresses are unified, so one copy serves
// every direction.

#include <algorithm>
#include <bit>
#include <span>

#include "adapter.hpp"

using adapter::check;
using adapter::Gpu;
using adapter::on_gpu;
using std::size_t;
using std::uint32_t;

namespace {

CUdeviceptr address_of(const void* pointer) { return std::bit_cast<CUdeviceptr>(pointer); }

void* allocate(size_t bytes) {
  CUdeviceptr address = 0;
  check(cuMemAlloc(&address, bytes), "allocate memory");
  return std::bit_cast<void*>(address);
}

void copy_on(CUstream stream, CUdeviceptr to, CUdeviceptr from, size_t bytes, bool is_blocking) {
  check(cuMemcpyAsync(to, from, bytes, stream), "copy memory");
  if (is_blocking) check(cuStreamSynchronize(stream), "finish its work");
}

ur_result_t copy(ur_queue_handle_t queue, CUdeviceptr to, CUdeviceptr from, size_t bytes,
                 bool is_blocking, ur_event_handle_t* event) {
  return adapter::enqueue(queue, event,
                          [&](CUstream stream) { copy_on(stream, to, from, bytes, is_blocking); });
}

/// Any pattern but a repeated byte is written a byte at a time, as columns of a tall matrix.
ur_result_t fill(ur_queue_handle_t queue, CUdeviceptr to, size_t bytes, const void* pattern_start,
                 size_t pattern_bytes, ur_event_handle_t* event) {
  const std::span pattern(static_cast<const unsigned char*>(pattern_start), pattern_bytes);
  return adapter::enqueue(queue, event, [&](CUstream stream) {
    if (std::ranges::count(pattern, pattern.front()) == std::ssize(pattern))
      return check(cuMemsetD8Async(to, pattern.front(), bytes, stream), "fill memory");
    for (size_t i = 0; i < pattern_bytes; ++i) {
      check(cuMemsetD2D8Async(to + i, pattern_bytes, pattern[i], 1, bytes / pattern_bytes, stream),
            "fill memory");
    }
  });
}

}  // namespace

ur_result_t urUSMDeviceAlloc(ur_context_handle_t, ur_device_handle_t, const ur_usm_desc_t*,
                             ur_usm_pool_handle_t, size_t bytes, void** pointer) {
  return on_gpu([&](const Gpu&) { *pointer = allocate(bytes); });
}

ur_result_t urUSMHostAlloc(ur_context_handle_t, const ur_usm_desc_t*, ur_usm_pool_handle_t,
                           size_t bytes, void** pointer) {
  return on_gpu([&](const Gpu&) { check(cuMemAllocHost(pointer, bytes), "allocate memory"); });
}

/// Like `release`, it cannot fail.
ur_result_t urUSMFree(ur_context_handle_t, void* pointer) {
  return on_gpu([&](const Gpu&) {
    unsigned int type = 0;
    cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address_of(pointer));
    type == CU_MEMORYTYPE_HOST ? cuMemFreeHost(pointer) : cuMemFree(address_of(pointer));
  });
}

ur_result_t urEnqueueUSMMemcpy(ur_queue_handle_t queue, bool is_blocking, void* to,
                               const void* from, size_t bytes, uint32_t, const ur_event_handle_t*,
                               ur_event_handle_t* event) {
  return copy(queue, address_of(to), address_of(from), bytes, is_blocking, event);
}

ur_result_t urEnqueueUSMFill(ur_queue_handle_t queue, void* to, size_t pattern_bytes,
                             const void* pattern, size_t bytes, uint32_t, const ur_event_handle_t*,
                             ur_event_handle_t* event) {
  return fill(queue, address_of(to), bytes, pattern, pattern_bytes, event);
}

ur_result_t urMemBufferCreate(ur_context_handle_t, ur_mem_flags_t flags, size_t bytes,
                              const ur_buffer_properties_t* properties, ur_mem_handle_t* buffer) {
  return on_gpu([&](const Gpu& gpu) {
    auto made = std::make_unique<ur_mem_handle_t_>();
    made->allocation = {allocate(bytes), [](void* pointer) { cuMemFree(address_of(pointer)); }};
    made->address = address_of(made->allocation.get());
    if ((flags & (UR_MEM_FLAG_USE_HOST_POINTER | UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER)) != 0 &&
        properties != nullptr && properties->pHost != nullptr)
      copy_on(gpu.stream, made->address, address_of(properties->pHost), bytes, true);
    *buffer = made.release();
  });
}

ur_result_t urMemBufferPartition(ur_mem_handle_t whole, ur_mem_flags_t, ur_buffer_create_type_t,
                                 const ur_buffer_region_t* region, ur_mem_handle_t* part) {
  return on_gpu([&](const Gpu&) {
    *part = new ur_mem_handle_t_{{}, whole->allocation, whole->address + region->origin};
  });
}

ur_result_t urMemRetain(ur_mem_handle_t buffer) { return adapter::retain(buffer); }
ur_result_t urMemRelease(ur_mem_handle_t buffer) { return adapter::release(buffer); }

ur_result_t urEnqueueMemBufferRead(ur_queue_handle_t queue, ur_mem_handle_t from, bool is_blocking,
                                   size_t offset, size_t bytes, void* to, uint32_t,
                                   const ur_event_handle_t*, ur_event_handle_t* event) {
  return copy(queue, address_of(to), from->address + offset, bytes, is_blocking, event);
}

ur_result_t urEnqueueMemBufferWrite(ur_queue_handle_t queue, ur_mem_handle_t to, bool is_blocking,
                                    size_t offset, size_t bytes, const void* from, uint32_t,
                                    const ur_event_handle_t*, ur_event_handle_t* event) {
  return copy(queue, to->address + offset, address_of(from), bytes, is_blocking, event);
}

ur_result_t urEnqueueMemBufferCopy(ur_queue_handle_t queue, ur_mem_handle_t from,
                                   ur_mem_handle_t to, size_t from_offset, size_t to_offset,
                                   size_t bytes, uint32_t, const ur_event_handle_t*,
                                   ur_event_handle_t* event) {
  return copy(queue, to->address + to_offset, from->address + from_offset, bytes, false, event);
}

ur_result_t urEnqueueMemBufferFill(ur_queue_handle_t queue, ur_mem_handle_t to, const void* pattern,
                                   size_t pattern_bytes, size_t offset, size_t bytes, uint32_t,
                                   const ur_event_handle_t*, ur_event_handle_t* event) {
  return fill(queue, to->address + offset, bytes, pattern, pattern_bytes, event);
}
