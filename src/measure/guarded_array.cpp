#include "measure/guarded_array.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "measure/random.hpp"

namespace isotach {
namespace {

// All ones is a NaN in every floating-point type, whatever its lowest six bits are. As an integer
// it would be -1, which is common.
std::vector<std::byte> poison_for(DType type, std::size_t mark) {
  std::vector<std::byte> element(size_of(type),
                                 is_integer(type) ? std::byte{0xA5} : std::byte{0xFF});
  element.at(0) ^= static_cast<std::byte>(mark % 64);
  return element;
}

std::vector<std::byte> repeated(std::span<const std::byte> element, u64 bytes) {
  std::vector<std::byte> all(bytes);
  std::ranges::copy(element.first(std::min<u64>(element.size(), bytes)), all.begin());
  for (u64 done = element.size(); done < bytes; done *= 2)
    std::copy_n(all.data(), std::min(done, bytes - done), &all[done]);
  return all;
}

}  // namespace

GuardedArray::GuardedArray(std::shared_ptr<Context> context, DType type, u64 size, std::size_t mark,
                           Buffer::Purpose purpose)
    : type_(type),
      size_(size),
      poison_(poison_for(type, mark)),
      buffer_(std::make_shared<Buffer>(
          std::move(context),
          saturating_add(saturating_multiply(size, size_of(type)), 2 * guard_bytes), purpose)) {}

View GuardedArray::view(int rank, Strided layout) const {
  layout.offset += guard_bytes / size_of(type_);
  return {buffer_, type_, rank, layout};
}

void GuardedArray::repeat(std::span<const std::byte> element, u64 offset, u64 bytes) {
  const std::vector<std::byte> chunk =
      repeated(element, std::min(bytes, host_chunk * size_of(type_)));
  for (u64 done = 0; done < bytes; done += chunk.size()) {
    buffer_->write(offset + done,
                   std::span(chunk).first(std::min<u64>(chunk.size(), bytes - done)));
  }
}

void GuardedArray::poison() { repeat(poison_, 0, buffer_->bytes()); }

void GuardedArray::poison_zones() {
  repeat(poison_, 0, guard_bytes);
  repeat(poison_, buffer_->bytes() - guard_bytes, guard_bytes);
}

void GuardedArray::fill(std::span<const std::byte> elements) {
  ensure(elements.size() == size_ * size_of(type_), "data of another size than its array");
  poison_zones();
  buffer_->write(guard_bytes, elements);
}

void GuardedArray::fill_with(std::span<const std::byte> element) {
  poison_zones();
  repeat(element, guard_bytes, size_ * size_of(type_));
}

void GuardedArray::fill_random(u64 seed) {
  poison_zones();
  with_float(type_, [&]<class T>(T) {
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
  const std::vector<std::byte> intact = repeated(poison_, guard_bytes);
  for (const bool is_after : {true, false}) {
    std::array<std::byte, guard_bytes> zone{};
    buffer_->read(is_after ? buffer_->bytes() - guard_bytes : 0, zone);
    const auto* written = std::ranges::mismatch(zone, intact).in1;
    if (written == zone.end()) continue;
    const u64 element = narrow<u64>(written - zone.begin()) / size_of(type_);
    if (is_after) return fmt::format("element {} was written, past the end", size_ + element);
    return fmt::format("element -{} was written, before the start",
                       guard_bytes / size_of(type_) - element);
  }
  return std::nullopt;
}

}  // namespace isotach
