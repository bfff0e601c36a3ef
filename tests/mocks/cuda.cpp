// Stands in for NVIDIA's driver, with one H100 whose memory is the host's. It runs no kernel. What
// it is asked to do goes into a log, which `mockTakeLog` hands to tests/mock_gpu.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <map>
#include <mutex>
#include <new>
#include <string>
#include <string_view>
#include <utility>

namespace {

using Pointer = std::uint64_t;

constexpr int invalid_value = 1;
constexpr int out_of_memory = 2;
constexpr int invalid_context = 201;
constexpr int unsupported_in_capture = 900;
constexpr std::size_t memory_bytes = std::size_t{1} << 32U;

struct Stream {
  std::uint64_t id = 0;
  bool is_captured = false;
};

struct LaunchConfig {
  std::array<unsigned, 7> sizes;
  Stream* stream;
};

std::mutex mutex;  // guards all that follows, and is the one context's handle
std::map<Pointer, std::size_t> allocations;
std::size_t allocated_bytes = 0;
std::string events;
std::uint64_t streams_made = 0;
Stream default_stream;
Stream* destroyed_stream = nullptr;  // the next one gets its handle
thread_local int pushed_contexts = 0;

Stream& stream_of(Stream* handle) { return handle != nullptr ? *handle : default_stream; }

template <class T>
int give(T* to, T value) {
  *to = value;
  return 0;
}

/// Fails, as the driver would, in a thread that has no context.
int note(std::string_view event, std::uint64_t number) {
  const std::scoped_lock lock(mutex);
  events.append(event).append(" ").append(std::to_string(number)).append("\n");
  return pushed_contexts > 0 ? 0 : invalid_context;
}

int allocate(Pointer* pointer, std::size_t bytes) {
  const std::scoped_lock lock(mutex);
  if (bytes > memory_bytes - allocated_bytes) return out_of_memory;
  allocated_bytes += bytes;
  *pointer = std::bit_cast<Pointer>(operator new(bytes, std::align_val_t{512}));
  allocations[*pointer] = bytes;
  return 0;
}

int release(Pointer pointer) {
  const std::scoped_lock lock(mutex);
  allocated_bytes -= allocations.at(pointer);
  allocations.erase(pointer);
  operator delete(std::bit_cast<void*>(pointer), std::align_val_t{512});
  return 0;
}

int copy(void* to, const void* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-named-parameter): CUDA's own
extern "C" {

const char* mockTakeLog() {
  static std::string taken;
  const std::scoped_lock lock(mutex);
  taken = std::exchange(events, {});
  return taken.c_str();
}

int cuInit(unsigned) { return 0; }
int cuDriverGetVersion(int* version) { return give(version, 13000); }
int cuGetErrorString(int error, const char** text) {
  return give(text, error == out_of_memory ? "out of memory" : "refused");
}

int cuDeviceGetCount(int* count) { return give(count, 1); }
int cuDeviceGet(int* device, int ordinal) { return give(device, ordinal); }
int cuDeviceGetName(char* name, int, int) { return copy(name, "Mock H100", 10); }
int cuDeviceGetUuid_v2(char* uuid, int) { return copy(uuid, "0123456789abcdef", 16); }
int cuDeviceTotalMem_v2(std::size_t* bytes, int) { return give(bytes, memory_bytes); }
int cuDeviceGetAttribute(int* value, int attribute, int) {
  // Multiprocessors, the two parts of the capability, shared memory.
  const std::map<int, int> known{{16, 132}, {75, 9}, {76, 0}, {97, 232'448}};
  return known.contains(attribute) ? give(value, known.at(attribute)) : invalid_value;
}

int cuDevicePrimaryCtxRetain(void** context, int) { return give<void*>(context, &mutex); }
int cuDevicePrimaryCtxRelease_v2(int) { return 0; }
int cuCtxPushCurrent_v2(void*) { return give(&pushed_contexts, pushed_contexts + 1); }
int cuCtxPopCurrent_v2(void**) { return give(&pushed_contexts, pushed_contexts - 1); }
int cuCtxSynchronize() { return note("wait", 0); }

int cuMemAlloc_v2(Pointer* pointer, std::size_t bytes) { return allocate(pointer, bytes); }
int cuMemFree_v2(Pointer pointer) { return release(pointer) + note("wait", 0); }
int cuMemAllocAsync(Pointer* pointer, std::size_t bytes, Stream* stream) {
  const int result = allocate(pointer, bytes);
  return result != 0 ? result : note("allocate", stream_of(stream).id);
}
int cuMemFreeAsync(Pointer pointer, Stream* stream) {
  return release(pointer) + note("free", stream_of(stream).id);
}
int cuMemHostAlloc(Pointer* pointer, std::size_t bytes, unsigned) {
  return allocate(pointer, bytes);
}
int cuMemFreeHost(Pointer pointer) { return release(pointer); }
int cuMemcpyHtoDAsync_v2(void* to, void* from, std::size_t bytes, Stream*) {
  return copy(to, from, bytes);
}
int cuMemcpyDtoHAsync_v2(void* to, void* from, std::size_t bytes, Stream*) {
  return copy(to, from, bytes);
}
int cuMemcpyDtoDAsync_v2(void* to, void* from, std::size_t bytes, Stream*) {
  return copy(to, from, bytes);
}
int cuMemsetD32Async(unsigned* to, unsigned value, std::size_t count, Stream*) {
  std::fill_n(to, count, value);
  return 0;
}

/// Python trusts what DLPack says, so a call that asks fails.
int cuPointerGetAttributes(unsigned, const int*, void**, Pointer) { return invalid_value; }

int cuModuleLoadData(void** module, const void*) { return give<void*>(module, &events); }
int cuModuleLoadDataEx(void**, const void*, unsigned, int*, void**) { return invalid_value; }
int cuModuleGetGlobal_v2(Pointer*, std::size_t*, void*, const char*) { return invalid_value; }
int cuModuleGetFunction(void** function, void* module, const char*) {
  return give(function, module);
}
int cuModuleUnload(void*) { return 0; }
int cuFuncGetAttribute(int* value, int, void*) { return give(value, 0); }
int cuFuncSetAttribute(void*, int, int) { return 0; }

int cuLaunchKernel(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                   Stream* stream, void**, void**) {
  return note("launch", stream_of(stream).id);
}
int cuLaunchKernelEx(const LaunchConfig* config, void*, void**, void**) {
  return note("launch", stream_of(config->stream).id);
}
/// Hopper's kernels read their matrices through these, so the log tells where those lie.
int cuTensorMapEncodeTiled(void*, int, unsigned, Pointer start) { return note("read", start); }

int cuStreamCreate(Stream** stream, unsigned) {
  const std::scoped_lock lock(mutex);
  *stream = destroyed_stream != nullptr ? std::exchange(destroyed_stream, nullptr) : new Stream;
  return give(*stream, Stream{++streams_made});
}
int cuStreamDestroy_v2(Stream* stream) {
  const std::scoped_lock lock(mutex);
  delete std::exchange(destroyed_stream, stream);
  return 0;
}
int cuStreamGetId(Stream* stream, std::uint64_t* id) { return give(id, stream_of(stream).id); }
int cuStreamGetCtx(Stream*, void** context) { return give<void*>(context, &mutex); }
int cuStreamSynchronize(Stream* stream) {
  return stream_of(stream).is_captured ? unsupported_in_capture
                                       : note("wait", stream_of(stream).id);
}
int cuStreamBeginCapture_v2(Stream* stream, int) { return give(&stream->is_captured, true); }
int cuStreamEndCapture(Stream* stream, void**) { return give(&stream->is_captured, false); }
int cuStreamIsCapturing(Stream* stream, int* status) {
  return give(status, stream_of(stream).is_captured ? 1 : 0);
}

int cuEventCreate(void** event, unsigned) { return give<void*>(event, &events); }
int cuEventDestroy_v2(void*) { return 0; }
int cuEventRecord(void*, Stream*) { return 0; }
int cuEventElapsedTime(float* milliseconds, void*, void*) { return give(milliseconds, 20.0F); }
}
// NOLINTEND(readability-identifier-naming,readability-named-parameter)
