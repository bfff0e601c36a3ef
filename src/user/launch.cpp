#include "user/launch.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/system.hpp"
#include "base/text.hpp"

namespace isotach::user {
namespace {

struct Language {
  std::string_view extension;
  Dialect dialect;
  std::string_view backend;
  std::string_view other_backend{};  ///< One that runs it too, when it is named.
};

constexpr std::array<Language, 7> languages{{
    {".cu", Dialect::cuda, "cuda"},
    {".ptx", Dialect::cuda, "cuda"},
    {".hip", Dialect::hip, "hip"},
    {".cl", Dialect::opencl, "opencl"},
    {".comp", Dialect::glsl, "vulkan"},
    {".spv", Dialect::glsl, "vulkan"},
    {".wgsl", Dialect::wgsl, "webgpu", "dawn"},
}};

const Language* find_language(std::string_view file) {
  for (const Language& language : languages) {
    if (file.ends_with(language.extension)) return &language;
  }
  return nullptr;
}

[[noreturn]] void refuse_name(std::string_view text) {
  throw Error(
      ErrorKind::invalid_argument, fmt::format("'{}' does not name a kernel", text),
      "write FILE[:ENTRY][@DEVICE], where FILE ends in .cu, .ptx, .hip, .cl, .comp, .spv or .wgsl");
}

const Language& language_of(const KernelName& kernel) {
  const Language* language = find_language(kernel.file.native());
  if (language == nullptr) refuse_name(kernel.file.native());
  return *language;
}

/// A path may hold ':' and '@', and an entry ':', so the last known extension ends the path.
std::size_t path_length(std::string_view text) {
  for (std::size_t end = text.size(); end != 0 && end != std::string_view::npos;
       end = text.find_last_of(":@", end - 1)) {
    if (find_language(text.substr(0, end)) != nullptr) return end;
  }
  refuse_name(text);
}

}  // namespace

KernelName parse_kernel_name(std::string_view text) {
  const std::size_t length = path_length(text);
  KernelName kernel{text.substr(0, length)};
  std::string_view rest = text.substr(length);
  if (const std::size_t at = rest.find('@'); at != std::string_view::npos) {
    kernel.device = rest.substr(at + 1);
    if (kernel.device.empty()) refuse_name(text);
    rest = rest.substr(0, at);
  }
  if (rest == ":") refuse_name(text);
  if (!rest.empty()) kernel.entry = rest.substr(1);
  return kernel;
}

std::string title_of(const KernelName& kernel) {
  return fmt::format("{}{}{}", kernel.file.string(), kernel.entry.empty() ? "" : ":", kernel.entry);
}

Dialect dialect_of(const KernelName& kernel) { return language_of(kernel).dialect; }

std::string device_for(const KernelName& kernel, std::string_view chosen) {
  const Language& language = language_of(kernel);
  const std::string named = kernel.device.empty() ? std::string(chosen) : kernel.device;
  const std::string offered = named.empty() ? environment("ISOTACH_DEVICE").value_or("") : named;
  for (const std::string_view device : split(offered, ',')) {
    const std::string_view backend = split(trim(device), ':').front();
    if (!backend.empty() && (backend == language.backend || backend == language.other_backend))
      return std::string(trim(device));
  }
  if (named.empty()) return fmt::format("{}:0", language.backend);
  throw Error(ErrorKind::invalid_argument,
              fmt::format("'{}' cannot run on {}: a {} file runs on {}{}{}", kernel.file.string(),
                          named, language.extension, language.backend,
                          language.other_backend.empty() ? "" : " or ", language.other_backend),
              fmt::format("name {}:N, or no device", language.backend));
}

std::vector<std::string> split_axes(std::string_view text) {
  std::vector<std::string> axes(1);
  int depth = 0;
  for (const char c : text) {
    if (c == '(' || c == '[') ++depth;
    if (c == ')' || c == ']') --depth;
    if (c == ',' && depth == 0) {
      axes.emplace_back();
    } else {
      axes.back() += c;
    }
  }
  return axes;
}

}  // namespace isotach::user
