#include "runtime/variant.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"

namespace isotach {

Config parse_config(std::string_view text) {
  Config config;
  if (text.empty()) return config;
  for (const std::string_view setting : split(text, ',')) {
    const std::vector<std::string_view> sides = split(setting, '=');
    const std::optional<int> value = parse_whole<int>(trim(sides.back()));
    if (sides.size() != 2 || !value) {
      throw Error(ErrorKind::invalid_argument, fmt::format("'{}' is not a setting", setting),
                  "write NAME=INTEGER, with commas between settings");
    }
    config[std::string(trim(sides.front()))] = *value;
  }
  return config;
}

std::string format_config(const Config& config) {
  std::string text;
  for (const auto& [name, value] : config) {
    text += fmt::format("{}{}={}", text.empty() ? "" : ",", name, value);
  }
  return text;
}

Config overridden(Config config, const Config& changes, const Space& space,
                  std::string_view variant) {
  for (const auto& [name, value] : changes) {
    const auto parameter = space.find(name);
    if (parameter == space.end()) {
      throw Error(
          ErrorKind::invalid_argument,
          fmt::format("the {} variant has no parameter '{}'", variant, name),
          config.empty() ? "it takes none" : "its defaults here are " + format_config(config));
    }
    if (std::ranges::find(parameter->second, value) == parameter->second.end()) {
      throw Error(ErrorKind::invalid_argument, fmt::format("{} cannot be {}", name, value),
                  fmt::format("use one of {}", fmt::join(parameter->second, ", ")));
    }
    config[name] = value;
  }
  return config;
}

std::size_t find_variant(std::span<const std::string_view> names, std::string_view wanted,
                         const Target& target) {
  const auto found = std::ranges::find(names, wanted);
  if (found == names.end()) {
    throw Error(ErrorKind::unsupported, fmt::format("{} has no variant '{}'", target.name, wanted),
                fmt::format("use {}", fmt::join(names, " or ")));
  }
  return static_cast<std::size_t>(found - names.begin());
}

void refuse_type(std::string_view reason) {
  throw Error(ErrorKind::unsupported, reason, "use a type that it has, or another device");
}

void refuse_config(std::string_view variant, const Config& config, std::string_view reason) {
  throw Error(
      ErrorKind::unsupported,
      fmt::format("the {} variant cannot run with {}: {}", variant, format_config(config), reason),
      "choose other values");
}

}  // namespace isotach
