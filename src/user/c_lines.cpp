#include "user/c_lines.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace isotach::user {
namespace {

std::string_view word_at_start_of(std::string_view text) {
  return text.substr(0, text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_"
                                               "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"));
}

/// Takes a block comment from the front of `text`, and returns what stands in its place.
std::string_view take_comment(std::string_view& text) {
  const std::size_t end = text.find("*/", 2);
  text.remove_prefix(end == std::string_view::npos ? text.size() : end + 2);
  return end == std::string_view::npos ? "/* " : " ";  // for the compiler to complain of
}

/// Takes a line from the front of `text`, and returns it without comments and continuations.
std::string take_code(std::string_view& text) {
  const auto take = [&](std::string_view start) {
    if (!text.starts_with(start)) return false;
    text.remove_prefix(start.size());
    return true;
  };
  std::string code;
  char closer = '\0';  // of the string, or the comment to the line's end, that is open
  while (!text.empty() && !take("\n")) {
    if (take("\\\n") || take("\\\r\n")) continue;
    if (closer == '\0' && take("//")) {
      closer = '\n';
    } else if (closer == '\0' && text.starts_with("/*")) {
      code += take_comment(text);
    } else if (closer != '\0' && (take("\\\\") || take("\\\"") || take("\\'"))) {
      continue;
    } else {
      const char next = text.front();
      text.remove_prefix(1);
      if (closer == '\n') continue;
      code += next;
      if (closer == '\0' && (next == '"' || next == '\'')) {
        closer = next;
      } else if (next == closer) {
        closer = '\0';
      }
    }
  }
  return code;
}

}  // namespace

std::string_view CLine::first_word() const { return word_at_start_of(operand); }

std::string CLine::guard() const {
  if (directive == "ifndef") return std::string(first_word());
  constexpr std::string_view test = "!defined";
  std::string condition = operand;
  std::erase_if(condition, [](char c) { return c == ' ' || c == '(' || c == ')'; });
  if (directive != "if" || !condition.starts_with(test)) return "";
  condition.erase(0, test.size());
  return word_at_start_of(condition) == condition ? condition : "";
}

std::vector<CLine> c_lines_of(std::string_view text) {
  if (constexpr std::string_view mark = "\xEF\xBB\xBF"; text.starts_with(mark))
    text.remove_prefix(mark.size());
  std::vector<CLine> lines;
  for (u64 number = 1; !text.empty();) {
    const std::string_view start = text;
    const std::string whole_code = take_code(text);
    CLine line{.number = number, .text = std::string(start.substr(0, start.size() - text.size()))};
    number += static_cast<u64>(std::ranges::count(line.text, '\n'));
    std::string_view code = trim(whole_code);
    if (code.empty()) continue;
    if (text.empty()) line.text += "\n\n";  // a last backslash takes the first
    if (code.starts_with('#')) {
      code = trim(code.substr(1));
      line.directive = word_at_start_of(code);
      line.operand = trim(code.substr(line.directive.size()));
    }
    lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace isotach::user
