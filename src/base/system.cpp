#include "base/system.hpp"

#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <fstream>

#include "base/text.hpp"

namespace isotach {

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): we never set one
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::optional<std::filesystem::path> cache_folder() {
  using std::filesystem::path;
  if (const auto chosen = environment("ISOTACH_CACHE")) return path(*chosen);
  // The XDG specification says to ignore a relative path.
  if (const auto xdg = environment("XDG_CACHE_HOME"); xdg && path(*xdg).is_absolute()) {
    return path(*xdg) / "isotach";
  }
  if (const auto home = environment("HOME")) return path(*home) / ".cache" / "isotach";
  return std::nullopt;
}

bool is_terminal(std::FILE* stream) { return ::isatty(::fileno(stream)) != 0; }

void survive_closed_pipes() { static_cast<void>(std::signal(SIGPIPE, SIG_IGN)); }

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with("model name")) return std::string(trim(split(line, ':').back()));
  }
  return "host processor";
}

std::uint64_t physical_memory_bytes() {
  return static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES)) *
         static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
}

double host_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace isotach
