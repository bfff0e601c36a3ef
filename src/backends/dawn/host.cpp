#include "backends/dawn/host.hpp"

#include <array>
#include <utility>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace isotach::dawn {
namespace {

enum class Status : std::uint8_t { done, refused, out_of_memory, broken };

constexpr std::size_t outbox_bytes = 128 * kib;

[[noreturn]] void fail(std::string_view action, std::string_view why) {
  throw Error(ErrorKind::device, fmt::format("Dawn failed to {}: {}", action, trim(why)),
              "close the device and open it again");
}

}  // namespace

Host::Host(std::unique_ptr<ChildProcess> process) : process_(std::move(process)) {
  outbox_.reserve(outbox_bytes);
}

void Host::send_outbox() {
  process_->channel().send(outbox_);
  outbox_.clear();
}

void Host::append(const Message& message) {
  const auto put = [&](std::span<const std::byte> bytes) {
    if (outbox_.size() + bytes.size() > outbox_bytes) send_outbox();
    if (bytes.size() > outbox_bytes) return process_->channel().send(bytes);
    outbox_.insert(outbox_.end(), bytes.begin(), bytes.end());
  };
  const auto put_number = [&](u64 number) {
    const std::array as_double{static_cast<double>(number)};
    put(std::as_bytes(std::span(as_double)));
  };
  put_number(static_cast<u64>(message.request));
  put_number(message.numbers.size());
  put_number(message.payload.size());
  for (const u64 number : message.numbers) put_number(number);
  put(message.payload);
}

void Host::post(const Message& message) {
  const std::scoped_lock lock(mutex_);
  append(message);
}

void Host::send(const Message& message) {
  const std::scoped_lock lock(mutex_);
  append(message);
  send_outbox();
}

void Host::receive(std::span<std::byte> bytes) {
  if (!ending_ && process_->channel().receive_exactly(bytes)) return;
  if (!ending_) ending_ = process_->stop();
  throw Error(ErrorKind::device,
              fmt::format("the Node process that runs Dawn ended ({})", *ending_),
              "close the device and open it again");
}

std::optional<std::string> Host::attempt(std::string_view action, const Message& message,
                                         std::span<std::byte> result) {
  const std::scoped_lock lock(mutex_);
  append(message);
  send_outbox();

  std::array<double, 2> header{};
  receive(std::as_writable_bytes(std::span(header)));
  const auto status = static_cast<Status>(static_cast<int>(header[0]));
  const auto bytes = static_cast<std::size_t>(header[1]);
  if (status == Status::done) {
    ensure(bytes == result.size(), "Dawn's host answered another request");
    receive(result);
    return std::nullopt;
  }
  std::string why(bytes, '\0');
  receive(std::as_writable_bytes(std::span(why)));
  if (status == Status::out_of_memory) {
    throw Error(ErrorKind::out_of_memory, fmt::format("Dawn has no memory left to {}", action),
                "free some arrays, or use smaller ones");
  }
  if (status == Status::broken) fail(action, why);
  return std::string(trim(why));
}

void Host::ask(std::string_view action, const Message& message, std::span<std::byte> result) {
  if (const auto refusal = attempt(action, message, result)) fail(action, *refusal);
}

}  // namespace isotach::dawn
