#include "base/json.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/arithmetic.hpp"
#include "base/files.hpp"

namespace isotach {

Json parse_json(std::string_view text, std::string_view origin) {
  constexpr int deepest = 64;
  const auto check_depth = [&](int depth, Json::parse_event_t /*event*/, const Json& /*parsed*/) {
    if (depth <= deepest) return true;
    throw Error(ErrorKind::file, fmt::format("'{}' is nested over {} deep", origin, deepest),
                "check that it is the right file");
  };
  try {
    return Json::parse(text, check_depth);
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
