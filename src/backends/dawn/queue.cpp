#include "backends/dawn/queue.hpp"

#include <algorithm>

#include "runtime/webgpu_rules.hpp"

namespace isotach::dawn {
namespace {

u64 id_of(const Allocation& allocation) { return static_cast<const Memory&>(allocation).id(); }

// An odd number of f16s ends within a word, and every allocation has the rest of it.
Range range_of(Slice slice) {
  return {id_of(*slice.allocation), slice.offset, round_up(slice.bytes, webgpu_rules::word)};
}

}  // namespace

Memory::Memory(Host& host, u64 bytes) : buffer_(host), bytes_(bytes) {
  host.ask("allocate a buffer", {Request::allocate, std::array{id(), bytes}});
}

void HostQueue::write(Allocation& to, u64 offset, std::span<const std::byte> bytes) {
  const auto write_words = [&](u64 at, std::span<const std::byte> words) {
    for (u64 done = 0; done < words.size(); done += most_transfer_bytes) {
      const u64 size = std::min<u64>(words.size() - done, most_transfer_bytes);
      host_.send({Request::write, std::array{id_of(to), at + done}, words.subspan(done, size)});
    }
  };
  webgpu_rules::write_in_words(*this, to, offset, bytes, write_words);
}

void HostQueue::read(Allocation& from, u64 offset, std::span<std::byte> bytes) {
  for (u64 done = 0; done < bytes.size(); done += most_transfer_bytes) {
    const u64 size = std::min<u64>(bytes.size() - done, most_transfer_bytes);
    host_.ask("read a buffer", {Request::read, std::array{id_of(from), offset + done, size}},
              bytes.subspan(done, size));
  }
}

void HostQueue::clear(Slice slice) {
  host_.post({Request::clear, std::array{id_of(*slice.allocation), slice.offset, slice.bytes}});
}

void HostQueue::copy_range(Range to, Range from) {
  host_.post({Request::copy, std::array{to.buffer, to.offset, from.buffer, from.offset, to.bytes}});
}

void HostQueue::copy(Slice to, Slice from) { copy_range(range_of(to), range_of(from)); }

Range HostQueue::snapshot(std::size_t binding, Range range) {
  std::unique_ptr<Memory>& memory = snapshots_[binding];
  if (!memory || memory->bytes() < range.bytes) {
    if (memory) flush();  // work that uses a buffer must be submitted before that goes
    memory.reset();
    memory = std::make_unique<Memory>(host_, range.bytes);
  }
  const Range copied{memory->id(), 0, range.bytes};
  copy_range(copied, range);
  return copied;
}

void HostQueue::launch(const Program& program, Dim3 groups, std::span<const Slice> buffers,
                       std::span<const Scalar> scalars) {
  const auto& pipeline = static_cast<const Pipeline&>(program);
  Ranges ranges{};
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const Range range = range_of(buffers[i]);
    const bool clashes = webgpu_rules::needs_snapshot(buffers, pipeline.accesses(), i);
    ranges[i] = clashes && range.bytes != 0 ? snapshot(i, range) : range;
  }
  std::array<std::byte, most_scalar_bytes> block{};
  const std::uint32_t used = pack_scalars(scalars, block);
  const std::array<u64, 5> numbers{pipeline.id(), pipeline.bind(ranges), groups.x, groups.y,
                                   groups.z};
  host_.post({Request::launch, numbers, std::span(block).first(used)});
}

void HostQueue::flush() { host_.send({Request::submit}); }

void HostQueue::wait() { host_.ask("finish its work", {Request::wait}); }

Timestamps HostQueue::time(const std::function<void()>& enqueue) {
  if (!has_timestamps_) return Queue::time(enqueue);
  host_.post({Request::start_clock});
  enqueue();
  std::array<u64, 2> nanoseconds{};
  host_.ask("time its work", {Request::stop_clock}, std::as_writable_bytes(std::span(nanoseconds)));
  return {nanoseconds[0], nanoseconds[1]};
}

}  // namespace isotach::dawn
