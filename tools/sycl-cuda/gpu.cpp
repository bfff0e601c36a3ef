// Opens the GPU, and guards the adapter's edge.

#include <chrono>
#include <cstdio>
#include <exception>
#include <optional>

#include "adapter.hpp"
#include "unsupported.hpp"

namespace adapter {
namespace {

/// libsycl keeps little of a failure but its number, so the reason goes to stderr.
void say(const char* message) {
  static_cast<void>(std::fprintf(stderr, "isotach's SYCL adapter for CUDA: %s\n", message));
}

class Current {
 public:
  explicit Current(CUcontext context) : is_pushed_(cuCtxPushCurrent(context) == CUDA_SUCCESS) {}
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current() {
    CUcontext popped = nullptr;
    if (is_pushed_) cuCtxPopCurrent(&popped);
  }

 private:
  bool is_pushed_;
};

std::optional<Gpu> open_gpu() try {
  Gpu gpu;
  check(cuInit(0), "start");
  check(cuDeviceGet(&gpu.device, 0), "find a GPU");
  check(cuDevicePrimaryCtxRetain(&gpu.context, gpu.device), "open the GPU");
  const Current current(gpu.context);
  check(cuStreamCreate(&gpu.stream, CU_STREAM_NON_BLOCKING), "create a stream");
  return gpu;
} catch (const Failure& failure) {
  say(failure.message.c_str());
  return std::nullopt;
}

}  // namespace

void check(CUresult result, const char* action) {
  if (result == CUDA_SUCCESS) return;
  const char* name = nullptr;
  cuGetErrorName(result, &name);
  throw Failure{result == CUDA_ERROR_OUT_OF_MEMORY ? UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY
                                                   : UR_RESULT_ERROR_UNKNOWN,
                std::string("CUDA could not ") + action + ": " +
                    (name != nullptr ? name : "error " + std::to_string(result))};
}

const Gpu* find_gpu() {
  static const std::optional<Gpu> gpu = open_gpu();
  return gpu ? &*gpu : nullptr;
}

ur_result_t on_gpu(const std::function<void(const Gpu&)>& body) noexcept try {
  const Gpu* gpu = find_gpu();
  if (gpu == nullptr) return UR_RESULT_ERROR_DEVICE_NOT_FOUND;
  const Current current(gpu->context);
  body(*gpu);
  return UR_RESULT_SUCCESS;
} catch (const Failure& failure) {
  if (!failure.message.empty()) say(failure.message.c_str());
  return failure.result;
} catch (const std::exception& error) {
  say(error.what());
  return UR_RESULT_ERROR_UNKNOWN;
}

std::uint64_t host_time() {
  const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
  return static_cast<std::uint64_t>(now.count());
}

int refuse(const char* function) {
  say((std::string(function) + " is not implemented").c_str());
  return UR_RESULT_ERROR_UNSUPPORTED_FEATURE;
}

}  // namespace adapter
