#include "runtime/source_places.hpp"

#include <optional>
#include <span>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"

namespace isotach {
namespace {

/// "k.cl:8" for the source's line `number`, if a `#line` comes before it.
std::optional<std::string> place_of(std::span<const std::string_view> lines, std::size_t number) {
  constexpr std::string_view directive = "#line ";
  for (std::size_t at = number <= lines.size() ? number : 0; at-- > 0;) {
    if (!lines[at].starts_with(directive)) continue;
    const std::string_view rest = trim(lines[at].substr(directive.size()));
    const std::size_t quote = rest.find('"');
    const auto first = parse_whole<std::size_t>(trim(rest.substr(0, quote)));
    if (!first || quote == std::string_view::npos) return std::nullopt;
    return fmt::format("{}:{}", rest.substr(quote + 1, rest.size() - quote - 2),
                       *first + number - at - 2);
  }
  return std::nullopt;
}

}  // namespace

std::string with_source_places(std::string_view log, std::string_view source) {
  constexpr std::string_view nowhere = "<kernel>:";
  const std::vector<std::string_view> lines = split(source, '\n');
  std::vector<std::string> messages;
  for (const std::string_view message : split(log, '\n')) {
    std::string& placed = messages.emplace_back(message);
    const std::size_t end = message.find(':', nowhere.size());
    if (!message.starts_with(nowhere) || end == std::string_view::npos) continue;
    const auto number =
        parse_whole<std::size_t>(message.substr(nowhere.size(), end - nowhere.size()));
    if (const auto place = place_of(lines, number.value_or(0))) placed.replace(0, end, *place);
  }
  return fmt::to_string(fmt::join(messages, "\n"));
}

}  // namespace isotach
