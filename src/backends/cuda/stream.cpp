#include "backends/cuda/stream.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace isotach::cuda {
namespace {

Pointer address(const Allocation& allocation, u64 offset) {
  return static_cast<const Memory&>(allocation).pointer.get() + offset;
}

Pointer address(const Slice& slice) { return address(*slice.allocation, slice.offset); }

}  // namespace

Stream::Stream(const PrimaryContext& context)
    : context_(context),
      stream_(context, api().stream_destroy),
      begin_(context, api().event_destroy),
      end_(context, api().event_destroy) {
  const Current current(context_);
  check(api().stream_create(stream_.out(), stream_non_blocking), "create a stream");
  check(api().event_create(begin_.out(), 0), "create an event");
  check(api().event_create(end_.out(), 0), "create an event");
}

void Stream::write(Allocation& to, u64 offset, std::span<const std::byte> bytes) {
  const Current current(context_);
  check(api().write(address(to, offset), bytes.data(), bytes.size(), stream_.get()), "upload");
  wait();  // if the caller's memory is pinned, the copy has not read it yet
}

void Stream::read(Allocation& from, u64 offset, std::span<std::byte> bytes) {
  const Current current(context_);
  check(api().read(bytes.data(), address(from, offset), bytes.size(), stream_.get()), "download");
  wait();
}

void Stream::clear(Slice slice) {
  const Current current(context_);
  check(api().fill(address(slice), 0, slice.bytes / 4, stream_.get()), "clear memory");
}

void Stream::copy(Slice to, Slice from) {
  const Current current(context_);
  check(api().copy(address(to), address(from), to.bytes, stream_.get()), "copy memory");
}

void Stream::launch(const Program& program, Dim3 groups, std::span<const Slice> buffers,
                    std::span<const Scalar> scalars) {
  const auto& kernel = static_cast<const Kernel&>(program);
  const std::size_t count = kernel.is_buffer.size();
  words_.resize(count);
  parameters_.resize(count);
  auto buffer = buffers.begin();
  auto scalar = scalars.begin();
  for (std::size_t i = 0; i < count; ++i) {
    if (kernel.is_buffer[i] || kernel.values.empty()) {
      words_[i] = kernel.is_buffer[i] ? address(*buffer++) : (scalar++)->bits;
      parameters_[i] = &words_[i];
    } else {
      parameters_[i] = kernel.values[i].data();
    }
  }
  const Current current(context_);
  check(api().launch(kernel.function, groups.x, groups.y, groups.z, kernel.threads.x,
                     kernel.threads.y, kernel.threads.z, kernel.dynamic_shared_bytes, stream_.get(),
                     parameters_.data(), nullptr),
        "launch a kernel");
}

void Stream::call(const Routine& routine, std::span<const Slice> buffers,
                  std::span<const Scalar> scalars) {
  std::array<void*, most_buffers> pointers{};
  std::ranges::transform(buffers, pointers.begin(),
                         [](const Slice& slice) { return std::bit_cast<void*>(address(slice)); });
  const Current current(context_);
  routine({stream_.get(), std::span(pointers).first(buffers.size()), scalars});
}

void Stream::wait() {
  const Current current(context_);
  check(api().stream_wait(stream_.get()), "finish its work");
}

Timestamps Stream::time(const std::function<void()>& enqueue) {
  const Current current(context_);
  check(api().event_record(begin_.get(), stream_.get()), "record an event");
  enqueue();
  check(api().event_record(end_.get(), stream_.get()), "record an event");
  wait();
  float milliseconds = 0;
  check(api().event_elapsed(&milliseconds, begin_.get(), end_.get()), "read an event");
  const auto nanoseconds = static_cast<u64>(std::abs(double{milliseconds}) * 1e6);
  return milliseconds < 0 ? Timestamps{.begin = nanoseconds} : Timestamps{.end = nanoseconds};
}

}  // namespace isotach::cuda
