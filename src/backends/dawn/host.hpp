#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/arithmetic.hpp"
#include "base/process.hpp"

namespace isotach::dawn {

/// What host/main.mjs does, with the numbers and then the payload that each takes.
enum class Request : std::uint8_t {
  // These are answered.
  allocate,      ///< id, bytes
  make_uniform,  ///< id; its contents
  compile,       ///< id, the entry's length, each slot's group, binding and type; entry and code
  bind,          ///< kernel, index, each slot's buffer, offset and bytes
  read,          ///< buffer, offset, bytes
  wait,
  stop_clock,
  // These are not. If one fails, the next `read` or `wait` says so.
  release,  ///< id
  write,    ///< buffer, offset; whole words
  clear,    ///< buffer, offset, bytes
  copy,     ///< to and its offset, from and its offset, bytes
  launch,   ///< kernel, the index of a `bind`, groups in x, y and z; scalars
  submit,
  start_clock,
};

/// The most that one `read` or `write` carries.
inline constexpr u64 most_transfer_bytes = 8 * mib;

/// On the channel it is its request, the count of its numbers, the size of its payload and its
/// numbers, all as doubles, and then the payload. An answer is a status, a size and a payload.
struct Message {
  Request request;
  std::span<const u64> numbers{};
  std::span<const std::byte> payload{};
};

/// The Node process that holds a device. It takes messages in order, from any thread.
class Host : Pinned {
 public:
  explicit Host(std::unique_ptr<ChildProcess> process);

  /// A number for a new buffer or kernel. None is used twice.
  u64 new_id() { return ++last_id_; }

  /// Holds the message back, to go with others.
  void post(const Message& message);
  /// Sends it now, after those.
  void send(const Message& message);

  /// Sends it, and fills `result` with the answer. If Dawn finds the request invalid, this returns
  /// its words. Any other failure throws, saying that it could not do `action`.
  std::optional<std::string> attempt(std::string_view action, const Message& message,
                                     std::span<std::byte> result = {});
  /// The same for a request that must be valid.
  void ask(std::string_view action, const Message& message, std::span<std::byte> result = {});

 private:
  void append(const Message& message);
  void send_outbox();
  void receive(std::span<std::byte> bytes);

  std::unique_ptr<ChildProcess> process_;
  std::atomic<u64> last_id_ = 0;
  std::mutex mutex_;
  std::vector<std::byte> outbox_;
  std::optional<std::string> ending_;  ///< How the process ended, once it has.
};

/// A buffer or kernel in the host, which is released when this goes.
class Handle : Pinned {
 public:
  explicit Handle(Host& host) : host_(host), id_(host.new_id()) {}
  ~Handle() override { host_.send({Request::release, {&id_, 1}}); }

  Host& host() const { return host_; }
  u64 id() const { return id_; }

 private:
  Host& host_;
  u64 id_;
};

}  // namespace isotach::dawn
