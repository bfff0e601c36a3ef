#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"

namespace isotach {

struct Command {
  std::filesystem::path program;
  std::vector<std::string> arguments;
  std::map<std::string, std::string> environment;  ///< Set on top of this process's own.
};

struct Finished {
  int exit_code = -1;  ///< -1 if a signal ended it.
  std::string output;
  std::string errors;
};

/// Runs a program to its end. No shell is involved, so arguments arrive as they are.
Finished run_process(const Command& command);

/// Lines of text, or bytes, to and from another process. Any thread may send; one receives.
class Channel : Pinned {
 public:
  explicit Channel(int descriptor) : descriptor_(descriptor) {}
  ~Channel() override;

  /// `line` ends with its newline.
  void send(std::string_view line) { send(std::as_bytes(std::span(line))); }
  void send(std::span<const std::byte> bytes);

  /// Nothing if the other side is gone, or at `deadline`, which is in `host_seconds`.
  std::optional<std::string> receive(double deadline);
  /// Waits until it has filled `bytes`. False if the other side went before that.
  bool receive_exactly(std::span<std::byte> bytes);
  bool is_closed() const { return is_closed_; }

 private:
  int descriptor_;
  std::mutex sending_;
  std::string received_;
  bool is_closed_ = false;
};

/// A program that runs beside this one. It is killed, with all that it started, when this goes.
class ChildProcess : Pinned {
 public:
  explicit ChildProcess(const Command& command);
  ~ChildProcess() override;

  Channel& channel() { return *channel_; }

  /// Kills it, and says how it had ended, with the last of what it wrote on stderr.
  std::string stop();

 private:
  int kill_and_wait() noexcept;

  TemporaryFolder folder_;
  std::unique_ptr<Channel> channel_;
  int id_ = 0;
};

/// For a ChildProcess: its side of the channel, or null if it was started in another way...
std::unique_ptr<Channel> channel_to_parent();
/// ...and its way out once that closes, whatever its other threads are stuck in.
[[noreturn]] void end_with_children();

std::filesystem::path this_program();

/// The first file of that name in a folder of $PATH.
std::optional<std::filesystem::path> find_on_path(const std::filesystem::path& name);

/// Where this program finds a shared library, if it does. It is loaded to learn that.
std::optional<std::filesystem::path> find_library(const std::string& file);

}  // namespace isotach
