#include "measure/guarded_array.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "measure/random.hpp"

namespace isotach {
namespace {

constexpr std::byte poison_byte{0xFF};  // all ones is a NaN in every floating-point type

}  // namespace

GuardedArray::GuardedArray(std::shared_ptr<Context> context, DType type, u64 size)
    : type_(type),
      size_(size),
      buffer_(std::make_shared<Buffer>(
          std::move(context),
          saturating_add(saturating_multiply(size, size_of(type)), 2 * guard_bytes))) {}

View GuardedArray::view(int rank, Strided layout) const {
  layout.offset += guard_bytes / size_of(type_);
  return {buffer_, type_, rank, layout};
}

void GuardedArray::poison_bytes(u64 offset, u64 bytes) {
  const std::vector<std::byte> chunk(std::min(bytes, host_chunk * size_of(type_)), poison_byte);
  for (u64 done = 0; done < bytes; done += chunk.size()) {
    buffer_->write(offset + done,
                   std::span(chunk).first(std::min<u64>(chunk.size(), bytes - done)));
  }
}

void GuardedArray::poison() { poison_bytes(0, buffer_->bytes()); }

void GuardedArray::fill_random(u64 seed) {
  poison_bytes(0, guard_bytes);
  poison_bytes(buffer_->bytes() - guard_bytes, guard_bytes);
  with_real(type_, [&]<class T>(T) {
    const RandomValues<T> values(seed);
    std::vector<T> chunk;
    for (u64 first = 0; first < size_; first += host_chunk) {
      chunk.resize(std::min(host_chunk, size_ - first));
#pragma omp parallel for
      for (std::size_t i = 0; i < chunk.size(); ++i) chunk[i] = values[first + i];
      buffer_->write(guard_bytes + first * sizeof(T), std::as_bytes(std::span(chunk)));
    }
  });
}

std::optional<std::string> GuardedArray::check_zones() const {
  for (const bool is_after : {true, false}) {
    std::array<std::byte, guard_bytes> zone{};
    buffer_->read(is_after ? buffer_->bytes() - guard_bytes : 0, zone);
    const auto* written =
        std::ranges::find_if(zone, [](std::byte byte) { return byte != poison_byte; });
    if (written == zone.end()) continue;
    const u64 element = narrow<u64>(written - zone.begin()) / size_of(type_);
    if (is_after) return fmt::format("element {} was written, past the end", size_ + element);
    return fmt::format("element -{} was written, before the start",
                       guard_bytes / size_of(type_) - element);
  }
  return std::nullopt;
}

}  // namespace isotach
