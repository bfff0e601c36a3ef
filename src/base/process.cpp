#include "base/process.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <system_error>
#include <utility>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/system.hpp"
#include "base/text.hpp"

namespace isotach {
namespace {

std::vector<std::string> environment_with(const std::map<std::string, std::string>& changes) {
  std::vector<std::string> entries;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!changes.contains(std::string(text.substr(0, text.find('='))))) entries.emplace_back(text);
  }
  for (const auto& [name, value] : changes) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1, nullptr);
  for (std::size_t i = 0; i < strings.size(); ++i) pointers[i] = strings[i].data();
  return pointers;
}

/// What a child starts with. Its input is empty.
class Spawner : Pinned {
 public:
  Spawner() {
    posix_spawn_file_actions_init(&actions_);
    posix_spawnattr_init(&attributes_);
    posix_spawn_file_actions_addopen(&actions_, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  }

  ~Spawner() override {
    posix_spawnattr_destroy(&attributes_);
    posix_spawn_file_actions_destroy(&actions_);
  }

  // Files, unlike pipes, cannot fill up and stall the child.
  void append_to(int descriptor, const std::filesystem::path& file) {
    posix_spawn_file_actions_addopen(&actions_, descriptor, file.c_str(),
                                     O_WRONLY | O_CREAT | O_APPEND, 0600);
  }

  void pass(int ours, int theirs) { posix_spawn_file_actions_adddup2(&actions_, ours, theirs); }
  void lead_a_group() { posix_spawnattr_setflags(&attributes_, POSIX_SPAWN_SETPGROUP); }

  pid_t spawn(const Command& command) {
    std::vector<std::string> arguments = command.arguments;
    arguments.insert(arguments.begin(), command.program.string());
    std::vector<std::string> variables = environment_with(command.environment);
    pid_t child = 0;
    const int failure =
        posix_spawn(&child, command.program.c_str(), &actions_, &attributes_,
                    null_terminated(arguments).data(), null_terminated(variables).data());
    if (failure == 0) return child;
    throw Error(ErrorKind::file,
                fmt::format("cannot run '{}': {}", command.program.string(),
                            std::generic_category().message(failure)),
                "check the path and its permissions");
  }

 private:
  posix_spawn_file_actions_t actions_{};
  posix_spawnattr_t attributes_{};
};

int wait_for(pid_t child) {
  int status = -1;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

// Not stdout, where a kernel's printf and a driver's chatter go.
constexpr int channel_descriptor = 3;

}  // namespace

Finished run_process(const Command& command) {
  const TemporaryFolder folder;
  Spawner spawner;
  spawner.append_to(STDOUT_FILENO, folder.path() / "output");
  spawner.append_to(STDERR_FILENO, folder.path() / "errors");
  const int status = wait_for(spawner.spawn(command));
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read_file(folder.path() / "output"),
          read_file(folder.path() / "errors")};
}

Channel::~Channel() { ::close(descriptor_); }

void Channel::send(std::span<const std::byte> bytes) {
  const std::scoped_lock lock(sending_);
  while (!bytes.empty()) {
    const ssize_t sent = ::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;  // `receive` will find it closed
    if (sent > 0) bytes = bytes.subspan(static_cast<std::size_t>(sent));
  }
}

bool Channel::receive_exactly(std::span<std::byte> bytes) {
  if (const std::size_t early = std::min(bytes.size(), received_.size()); early != 0) {
    std::memcpy(bytes.data(), received_.data(), early);
    received_.erase(0, early);
    bytes = bytes.subspan(early);
  }
  while (!bytes.empty() && !is_closed_) {
    const ssize_t count = ::read(descriptor_, bytes.data(), bytes.size());
    if (count > 0) bytes = bytes.subspan(static_cast<std::size_t>(count));
    is_closed_ = count == 0 || (count < 0 && errno != EINTR);
  }
  return bytes.empty();
}

std::optional<std::string> Channel::receive(double deadline) {
  while (received_.find('\n') == std::string::npos) {
    const double wait = std::clamp(deadline - host_seconds(), 0.0, 3600.0);
    pollfd watched{.fd = descriptor_, .events = POLLIN};
    if (is_closed_) return std::nullopt;
    if (::poll(&watched, 1, static_cast<int>(std::ceil(wait * 1e3))) <= 0) {
      if (host_seconds() >= deadline) return std::nullopt;
      continue;
    }
    std::array<char, 16384> chunk{};
    const ssize_t count = ::read(descriptor_, chunk.data(), chunk.size());
    if (count > 0) received_.append(chunk.data(), static_cast<std::size_t>(count));
    is_closed_ = count == 0 || (count < 0 && errno != EINTR);
  }
  std::string line = received_.substr(0, received_.find('\n'));
  received_.erase(0, line.size() + 1);
  return line;
}

ChildProcess::ChildProcess(const Command& command) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw Error(ErrorKind::file,
                fmt::format("cannot make a channel to a worker: {}",
                            std::generic_category().message(errno)),
                "raise the limit on open files");
  }
  channel_ = std::make_unique<Channel>(ends[0]);
  const Channel theirs(ends[1]);
  Spawner spawner;
  spawner.pass(ends[1], channel_descriptor);
  spawner.append_to(STDOUT_FILENO, "/dev/null");
  spawner.append_to(STDERR_FILENO, folder_.path() / "errors");
  spawner.lead_a_group();
  Command with_folder = command;
  with_folder.environment["TMPDIR"] =
      folder_.path().string();  // so that killing it leaves no files
  id_ = spawner.spawn(with_folder);
}

ChildProcess::~ChildProcess() { kill_and_wait(); }

int ChildProcess::kill_and_wait() noexcept {
  if (id_ == 0) return 0;
  ::kill(-id_, SIGKILL);
  return wait_for(std::exchange(id_, 0));
}

std::string ChildProcess::stop() {
  const int status = kill_and_wait();
  const std::string ending = WIFSIGNALED(status) ? fmt::format("signal {}", WTERMSIG(status))
                                                 : fmt::format("exit code {}", WEXITSTATUS(status));
  const std::string errors = read_file(folder_.path() / "errors");
  const std::string_view last_words = trim(
      std::string_view(errors).substr(errors.size() - std::min<std::size_t>(errors.size(), 400)));
  return last_words.empty() ? ending : fmt::format("{}: {}", ending, last_words);
}

std::unique_ptr<Channel> channel_to_parent() {
  struct stat about{};
  if (::fstat(channel_descriptor, &about) != 0 || !S_ISSOCK(about.st_mode)) return nullptr;
  ::fcntl(channel_descriptor, F_SETFD,
          FD_CLOEXEC);  // or a compiler would hold it open after a crash
  return std::make_unique<Channel>(channel_descriptor);
}

void end_with_children() {
  ::kill(-::getpid(), SIGKILL);
  std::_Exit(EXIT_FAILURE);
}

std::optional<std::filesystem::path> find_on_path(const std::filesystem::path& name) {
  const std::string folders = environment("PATH").value_or("");
  for (const std::filesystem::path folder : split(folders, ':')) {
    std::error_code ignored;
    if (!folder.empty() && std::filesystem::is_regular_file(folder / name, ignored))
      return std::filesystem::absolute(folder / name, ignored);
  }
  return std::nullopt;
}

std::filesystem::path this_program() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::optional<std::filesystem::path> find_library(const std::string& file) {
  void* handle = ::dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL);
  const link_map* loaded = nullptr;
  if (handle == nullptr || ::dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&loaded)) != 0)
    return std::nullopt;
  return std::filesystem::absolute(loaded->l_name);
}

}  // namespace isotach
