#pragma once

#include <atomic>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <string>

#include <cuda.h>
#include <ur_api.h>

// What the parts of the adapter share. It stands in for the Unified Runtime's loader, and serves
// the first GPU through one stream. So all commands run in order, and no wait list needs reading.
namespace adapter {

/// Thrown inside the adapter, and turned into a result at its edge.
struct Failure {
  ur_result_t result;
  std::string message{};  ///< Empty if the result says it all.
};

void check(CUresult result, const char* action);

struct Gpu {
  CUdevice device = 0;
  CUcontext context = nullptr;  ///< The primary one, which isotach's cuda back end uses too.
  CUstream stream = nullptr;
};

/// Null if CUDA has none, which is said once on stderr.
const Gpu* find_gpu();

/// Runs the body of an entry point with the GPU's context current.
ur_result_t on_gpu(const std::function<void(const Gpu&)>& body) noexcept;

/// Lets `command` add to the stream. If `event` is not null, it gets the event of that.
ur_result_t enqueue(ur_queue_handle_t queue, ur_event_handle_t* event,
                    const std::function<void(CUstream)>& command) noexcept;

/// Nanoseconds on the host's steady clock, from which the GPU's timestamps start too.
std::uint64_t host_time();

/// The last three parameters of every urGet...Info.
class Reply {
 public:
  Reply(std::size_t room, void* value, std::size_t* size)
      : room_(room), value_(value), size_(size) {}

  template <class T>
  void operator()(const T& value) const {
    bytes(static_cast<const void*>(&value), sizeof(T));  // NOLINT(bugprone-sizeof-expression)
  }
  void text(const std::string& value) const { bytes(value.c_str(), value.size() + 1); }

  /// libsycl asks about much that is optional, and takes this for a no.
  [[noreturn]] static void unknown() { throw Failure{UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION}; }

 private:
  void bytes(const void* from, std::size_t count) const {
    if (size_ != nullptr) *size_ = count;
    if (value_ == nullptr) return;
    if (room_ < count) throw Failure{UR_RESULT_ERROR_INVALID_SIZE};
    std::memcpy(value_, from, count);
  }

  std::size_t room_;
  void* value_;
  std::size_t* size_;
};

/// The base of each handle that libsycl retains and releases.
struct Counted {
  std::atomic<int> references{1};
};

inline ur_result_t retain(Counted* handle) {
  ++handle->references;
  return UR_RESULT_SUCCESS;
}

/// It cannot fail, since libsycl releases much while the process ends, when CUDA may have gone.
template <class Handle>
ur_result_t release(Handle* handle) {
  if (--handle->references == 0) on_gpu([&](const Gpu&) { delete handle; });
  return UR_RESULT_SUCCESS;
}

}  // namespace adapter

/// A SYCL buffer, or a part of one that keeps the whole alive.
struct ur_mem_handle_t_ : adapter::Counted {
  std::shared_ptr<void> allocation;
  CUdeviceptr address = 0;
};
