#include "base/json.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/arithmetic.hpp"
#include "base/files.hpp"

namespace isotach {

Json parse_json(std::string_view text, std::string_view origin) {
  constexpr int deepest = 64;
  constexpr int most_keys = 4096;  // an ordered object finds each new key by searching the others
  std::array<int, deepest + 1> keys{};
  const auto check_limits = [&](int depth, Json::parse_event_t event, const Json& /*parsed*/) {
    const auto refuse = [&](std::string_view excess) {
      throw Error(ErrorKind::file, fmt::format("'{}' {}", origin, excess),
                  "check that it is the right file");
    };
    if (depth > deepest) refuse(fmt::format("is nested over {} deep", deepest));
    // An object starts at one depth, and its keys are at the next.
    if (event == Json::parse_event_t::object_start) keys.at(narrow<std::size_t>(depth)) = 0;
    if (event == Json::parse_event_t::key &&
        ++keys.at(narrow<std::size_t>(depth - 1)) > most_keys) {
      refuse(fmt::format("has an object of over {} keys", most_keys));
    }
    return true;
  };
  try {
    return Json::parse(text, check_limits);
  } catch (const Json::parse_error& error) {
    const auto line = 1 + std::ranges::count(text.substr(0, error.byte - 1), '\n');
    throw Error(ErrorKind::file,
                fmt::format("'{}' is not JSON: it {} at line {}", origin,
                            error.byte > text.size() ? "ends too early" : "goes wrong", line),
                "mend it there, or check that it is the right file");
  } catch (const Json::out_of_range&) {
    throw Error(ErrorKind::file, fmt::format("'{}' has a number beyond a double's range", origin),
                "use a smaller one");
  }
}

Json read_json(const std::filesystem::path& path) {
  return parse_json(read_file(path, 16 * mib), path.string());
}

std::string json_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string json_document(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace isotach
