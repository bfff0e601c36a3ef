#include "backends/cuda/stream.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include <fmt/format.h>

#include "backends/cuda/foreign.hpp"
#include "backends/cuda/tensor_map.hpp"

namespace isotach::cuda {
namespace {

/// Null unless it is in the host's memory.
std::byte* mapped(const Allocation& allocation) {
  return static_cast<std::byte*>(static_cast<const Memory&>(allocation).mapped.get());
}

Pointer address(const Allocation& allocation, u64 offset) {
  if (const std::byte* host = mapped(allocation)) return std::bit_cast<Pointer>(host + offset);
  const auto& memory = static_cast<const Memory&>(allocation);
  return (memory.borrowed != 0 ? memory.borrowed : memory.pointer.get()) + offset;
}

Pointer address(const Slice& slice) { return address(*slice.allocation, slice.offset); }

/// Allocated and freed by a stream, between its other work. In a graph, those are two nodes.
class OrderedMemory final : public Memory {
 public:
  OrderedMemory(const PrimaryContext& context, Handle stream, u64 bytes)
      : Memory(context), context_(context), stream_(stream) {
    const Current current(context_);
    check(api().allocate_on_stream(&borrowed, round_up(bytes, 16), stream_),
          "allocate scratch memory");
  }
  ~OrderedMemory() override {
    const Current current(context_);
    api().free_on_stream(borrowed, stream_);
  }

 private:
  const PrimaryContext& context_;
  Handle stream_;
};

}  // namespace

Stream::Stream(const PrimaryContext& context, std::optional<Handle> adopted)
    : context_(context),
      own_stream_(context, api().stream_destroy),
      begin_(context, api().event_destroy),
      end_(context, api().event_destroy) {
  const Current current(context_);
  if (adopted) {
    check_stream(context_, *adopted);
  } else {
    check(api().stream_create(own_stream_.out(), stream_non_blocking), "create a stream");
  }
  stream_ = adopted.value_or(own_stream_.get());
  check(api().event_create(begin_.out(), 0), "create an event");
  check(api().event_create(end_.out(), 0), "create an event");
}

void Stream::refuse_if_captured(std::string_view action) const {
  if (!is_captured(stream_)) return;
  throw Error(ErrorKind::invalid_argument,
              fmt::format("cannot {} while the stream is captured in a CUDA graph", action),
              "do that before the capture, or after it");
}

std::unique_ptr<Allocation> Stream::allocate_in_graph(u64 bytes) {
  const Current current(context_);
  return is_captured(stream_) ? allocate_in_order(bytes) : nullptr;
}

std::unique_ptr<Memory> Stream::allocate_in_order(u64 bytes) {
  return std::make_unique<OrderedMemory>(context_, stream_, bytes);
}

std::optional<u64> Stream::id_unless_captured() const {
  const Current current(context_);
  if (is_captured(stream_)) return std::nullopt;
  u64 id = 0;
  check(cuda12_api().stream_id(stream_, &id), "identify the stream");
  return id;
}

void Stream::write(Allocation& to, u64 offset, std::span<const std::byte> bytes) {
  if (std::byte* host = mapped(to)) {
    wait();
    std::memcpy(host + offset, bytes.data(), bytes.size());
    return;
  }
  const Current current(context_);
  refuse_if_captured("write an array");
  check(api().write(address(to, offset), bytes.data(), bytes.size(), stream_), "upload");
  wait();  // if the caller's memory is pinned, the copy has not read it yet
}

void Stream::read(Allocation& from, u64 offset, std::span<std::byte> bytes) {
  if (const std::byte* host = mapped(from)) {
    wait();
    std::memcpy(bytes.data(), host + offset, bytes.size());
    return;
  }
  const Current current(context_);
  refuse_if_captured("read an array");
  check(api().read(bytes.data(), address(from, offset), bytes.size(), stream_), "download");
  wait();
}

void Stream::clear(Slice slice) {
  const Current current(context_);
  check(api().fill(address(slice), 0, slice.bytes / 4, stream_), "clear memory");
}

void Stream::copy(Slice to, Slice from) {
  const Current current(context_);
  check(api().copy(address(to), address(from), to.bytes, stream_), "copy memory");
}

void Stream::start(const Kernel& kernel, Dim3 groups, const void** parameters) {
  const Dim3 threads = kernel.threads;
  if (!kernel.starts_early) {
    return check(api().launch(kernel.function, groups.x, groups.y, groups.z, threads.x, threads.y,
                              threads.z, kernel.dynamic_shared_bytes, stream_, parameters, nullptr),
                 "launch a kernel");
  }
  const LaunchAttribute overlap{LaunchAttribute::programmatic_stream_serialization, {1}};
  const LaunchConfig config{.groups = {groups.x, groups.y, groups.z},
                            .threads = {threads.x, threads.y, threads.z},
                            .dynamic_shared_bytes = kernel.dynamic_shared_bytes,
                            .stream = stream_,
                            .attributes = &overlap,
                            .attribute_count = 1};
  check(cuda12_api().launch(&config, kernel.function, parameters, nullptr), "launch a kernel");
}

void Stream::launch(const Program& program, Dim3 groups, std::span<const Slice> buffers,
                    std::span<const Scalar> scalars) {
  const auto& kernel = static_cast<const Kernel&>(program);
  const Current current(context_);
  start(kernel, groups, kernel.parameters.point_to(buffers, scalars, address, room_));
}

void Stream::launch_cuda(const Program& program, Dim3 groups, const CudaArguments& arguments,
                         std::span<const Slice> buffers, std::span<const Scalar> scalars) {
  const Current current(context_);
  // Left unset, since a launch uses little of their 2.5 KiB.
  std::array<Pointer, most_buffers> pointers;
  std::array<EncodedTensorMap, most_buffers> maps;
  std::array<const void*, 1 + most_buffers + most_scalar_bytes / 4> parameters;
  auto* parameter = parameters.begin();
  *parameter++ = arguments.block.data();
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const auto& [offset, map] = arguments.addresses[i];
    pointers[i] = address(buffers[i]) + offset;
    if (map) maps[i] = encode(*map, pointers[i]);
    *parameter++ = map ? static_cast<const void*>(&maps[i]) : &pointers[i];
  }
  for (const Scalar& scalar : scalars) *parameter++ = &scalar.bits;
  start(static_cast<const Kernel&>(program), groups, parameters.data());
}

void Stream::call(const Routine& routine, std::span<const Slice> buffers,
                  std::span<const Scalar> scalars) {
  std::array<void*, most_buffers> pointers{};
  std::ranges::transform(buffers, pointers.begin(),
                         [](const Slice& slice) { return std::bit_cast<void*>(address(slice)); });
  const Current current(context_);
  routine({stream_, std::span(pointers).first(buffers.size()), scalars});
}

void Stream::wait() {
  const Current current(context_);
  refuse_if_captured("wait");
  check(api().stream_wait(stream_), "finish its work");
}

// Freeing memory waits for the whole context anyway, so that costs nothing more.
void Stream::drain() {
  if (own_stream_.get() != nullptr) return wait();
  const Current current(context_);
  check(api().context_wait(), "finish its work");
}

Timestamps Stream::time(const std::function<void()>& enqueue) {
  const Current current(context_);
  check(api().event_record(begin_.get(), stream_), "record an event");
  enqueue();
  check(api().event_record(end_.get(), stream_), "record an event");
  wait();
  float milliseconds = 0;
  check(api().event_elapsed(&milliseconds, begin_.get(), end_.get()), "read an event");
  const auto nanoseconds = static_cast<u64>(std::abs(double{milliseconds}) * 1e6);
  return milliseconds < 0 ? Timestamps{.begin = nanoseconds} : Timestamps{.end = nanoseconds};
}

}  // namespace isotach::cuda
