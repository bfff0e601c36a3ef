#include "backends/hip/stream.hpp"

#include <cmath>

namespace isotach::hip {
namespace {

Pointer address(const Slice& slice) {
  return static_cast<const Memory&>(*slice.allocation).pointer.get() + slice.offset;
}

}  // namespace

Stream::Stream(int device)
    : device_(device),
      stream_(device, api().stream_destroy),
      begin_(device, api().event_destroy),
      end_(device, api().event_destroy) {
  const Current current(device_);
  check(api().stream_create(stream_.out(), stream_non_blocking), "create a stream");
  check(api().event_create(begin_.out()), "create an event");
  check(api().event_create(end_.out()), "create an event");
}

void Stream::write(Allocation& to, u64 offset, std::span<const std::byte> bytes) {
  const Current current(device_);
  check(api().write(address({&to, offset}), bytes.data(), bytes.size(), stream_.get()), "upload");
  wait();  // the copy may not have read the caller's memory yet
}

void Stream::read(Allocation& from, u64 offset, std::span<std::byte> bytes) {
  const Current current(device_);
  check(api().read(bytes.data(), address({&from, offset}), bytes.size(), stream_.get()),
        "download");
  wait();
}

void Stream::clear(Slice slice) {
  const Current current(device_);
  check(api().fill(address(slice), 0, slice.bytes / 4, stream_.get()), "clear memory");
}

void Stream::copy(Slice to, Slice from) {
  const Current current(device_);
  check(api().copy(address(to), address(from), to.bytes, stream_.get()), "copy memory");
}

void Stream::launch(const Program& program, Dim3 groups, std::span<const Slice> buffers,
                    std::span<const Scalar> scalars) {
  const auto& kernel = static_cast<const Kernel&>(program);
  const Current current(device_);
  check(api().launch(kernel.function, groups.x, groups.y, groups.z, kernel.threads.x,
                     kernel.threads.y, kernel.threads.z, kernel.dynamic_shared_bytes, stream_.get(),
                     kernel.parameters.point_to(buffers, scalars, address, room_), nullptr),
        "launch a kernel");
}

void Stream::wait() {
  const Current current(device_);
  check(api().stream_wait(stream_.get()), "finish its work");
}

Timestamps Stream::time(const std::function<void()>& enqueue) {
  const Current current(device_);
  check(api().event_record(begin_.get(), stream_.get()), "record an event");
  enqueue();
  check(api().event_record(end_.get(), stream_.get()), "record an event");
  check(api().event_wait(end_.get()), "finish its work");
  float milliseconds = 0;
  check(api().event_elapsed(&milliseconds, begin_.get(), end_.get()), "read an event");
  const auto nanoseconds = static_cast<u64>(std::abs(double{milliseconds}) * 1e6);
  return milliseconds < 0 ? Timestamps{.begin = nanoseconds} : Timestamps{.end = nanoseconds};
}

}  // namespace isotach::hip
