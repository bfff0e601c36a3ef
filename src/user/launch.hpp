#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <isotach/dialect.hpp>

#include "base/json.hpp"
#include "expr/value.hpp"

namespace isotach::user {

/// FILE[:ENTRY][@DEVICE]
struct KernelName {
  std::filesystem::path file;
  std::string entry{};
  std::string device{};
};

KernelName parse_kernel_name(std::string_view text);

/// FILE[:ENTRY]
std::string title_of(const KernelName& kernel);

/// What its extension says that it runs as: GLSL stands for SPIR-V too, and CUDA for PTX.
Dialect dialect_of(const KernelName& kernel);

/// The device that runs it: its own, else `chosen` (a --device flag) if not empty, else the first
/// of $ISOTACH_DEVICE that suits its extension, else device 0 of that back end. Throws if a device
/// that was named for it is of another back end.
std::string device_for(const KernelName& kernel, std::string_view chosen);

/// How to launch a kernel, as the user wrote it.
struct Launch {
  /// One to three expressions each, over the defines and the tuning parameters.
  std::vector<std::string> groups{};
  std::vector<std::string> threads{};
  std::string shared_bytes{};  ///< An expression, or empty for none.
  std::map<std::string, std::string> defines{};
  std::vector<std::filesystem::path> include_folders{};
  std::vector<std::string> compiler_flags{};
  std::vector<std::string> arguments{};  ///< Each as --arg takes it.
};

/// The expressions of "X,Y,Z". A comma inside brackets separates nothing.
std::vector<std::string> split_axes(std::string_view text);

/// A launch file's form, which has a version. `launch_from_json` applies what the file says of
/// `kernel` in particular, and takes relative paths from `folder`. With an empty
/// `folder` it gives back exactly what `to_json` was given.
Json to_json(const Launch& launch);
Launch launch_from_json(const Json& json, const KernelName& kernel,
                        const std::filesystem::path& folder);

}  // namespace isotach::user
