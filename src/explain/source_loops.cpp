#include "explain/source_loops.hpp"

#include <algorithm>
#include <set>

namespace isotach::explain {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_in_word(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_';
}

/// The length of all up to the first `end` that no backslash escapes, or to the end of the line.
std::size_t length_until(std::string_view text, char end) {
  std::size_t at = 1;
  while (at < text.size() && text[at] != end && text[at] != '\n')
    at += text.substr(at).starts_with("\\\r\n") ? 3U : text[at] == '\\' ? 2U : 1U;
  return at + 1;
}

std::size_t comment_length(std::string_view text, bool may_nest) {
  std::size_t at = 2;
  for (std::size_t depth = 1; depth > 0 && at < text.size();) {
    const bool opens = may_nest && text.substr(at).starts_with("/*");
    const bool closes = text.substr(at).starts_with("*/");
    depth = depth + (opens ? 1 : 0) - (closes ? 1 : 0);
    at += opens || closes ? 2 : 1;
  }
  return at;
}

/// The length of what is no token at the front of `text`. It may reach past the end.
std::size_t skipped_length(std::string_view text, bool is_wgsl) {
  const char first = text.front();
  if (text.starts_with("/*")) return comment_length(text, is_wgsl);
  if (text.starts_with("//")) return is_wgsl ? text.find('\n') : length_until(text, '\n');
  if (first == '#') return length_until(text, '\n');
  if (first == '"' || first == '\'') return length_until(text, first);
  if (text.starts_with("R\"")) {
    const std::string closing = ')' + std::string(text.substr(2, text.find('(') - 2)) + '"';
    return std::min(text.find(closing), text.size()) + closing.size();
  }
  return static_cast<unsigned char>(first) <= ' ' || static_cast<unsigned char>(first) > '~' ? 1
                                                                                             : 0;
}

std::size_t token_length(std::string_view text) {
  std::size_t length = 0;
  while (length < text.size() &&
         (is_in_word(text[length]) || (text[length] == '\'' && is_digit(text.front())))) {
    ++length;
  }
  return std::max<std::size_t>(length, 1);
}

bool is_opening(std::string_view mark) { return mark == "(" || mark == "[" || mark == "{"; }
bool is_closing(std::string_view mark) { return mark == ")" || mark == "]" || mark == "}"; }

/// For each opening bracket the index of its partner, or of the last token. For others, their own.
std::vector<std::size_t> partners_of(const std::vector<SourceToken>& tokens) {
  std::vector<std::size_t> partners(tokens.size());
  std::vector<std::size_t> open;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    partners[i] = i;
    if (is_opening(tokens[i].text)) {
      partners[i] = tokens.size() - 1;
      open.push_back(i);
    } else if (is_closing(tokens[i].text) && !open.empty()) {
      partners[open.back()] = i;
      open.pop_back();
    }
  }
  return partners;
}

/// A function's body is the outermost block that has parentheses before it.
void mark_functions(std::vector<SourceToken>& tokens) {
  const std::vector<std::size_t> partners = partners_of(tokens);
  bool follows_parentheses = false;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const std::string_view text = tokens[i].text;
    if (text == "{" && follows_parentheses) {
      for (std::size_t inner = i; inner <= partners[i]; ++inner) {
        tokens[inner].function_line = tokens[i].line;
        tokens[inner].function_last_line = tokens[partners[i]].line;
      }
      i = partners[i];
    }
    if (text == ")" || text == ";" || text == "{") follows_parentheses = text == ")";
  }
}

/// Finds where statements end. Each index that it returns is that of the token after.
class Statements {
 public:
  explicit Statements(const std::vector<SourceToken>& tokens)
      : tokens_(tokens), partners_(partners_of(tokens)) {}

  std::string_view at(std::size_t i) const { return i < tokens_.size() ? tokens_[i].text : ""; }

  std::size_t after_parentheses(std::size_t i) const { return at(i) == "(" ? partners_[i] + 1 : i; }

  std::size_t after(std::size_t i, std::size_t depth = 0) const {
    constexpr std::size_t most_nested = 100;
    const std::string_view word = depth < most_nested ? at(i) : "";
    if (word == "for" || word == "while") return after(after_parentheses(i + 1), depth + 1);
    if (word == "do") return after_parentheses(after(i + 1, depth + 1) + 1);
    if (word == "if") {
      const std::size_t condition = i + (at(i + 1) == "constexpr" ? 2 : 1);
      const std::size_t next = after(after_parentheses(condition), depth + 1);
      return at(next) == "else" ? after(next + 1, depth + 1) : next;
    }
    // This also passes over a condition of WGSL's, which needs no parentheses but has a block.
    for (; i < tokens_.size() && at(i) != "}"; i = partners_[i] + 1) {
      if (at(i) == ";" || at(i) == "{") return partners_[i] + 1;
    }
    return i;
  }

  /// The tokens from `first` to before `end`, on one line.
  std::string text(std::size_t first, std::size_t end) const {
    constexpr std::size_t longest = 200;
    std::string joined(at(first));
    for (std::size_t i = first + 1; i < std::min(end, tokens_.size()); ++i) {
      if (joined.size() > longest) return joined + " ...";
      if (std::to_address(at(i - 1).end()) != at(i).data()) joined += ' ';
      joined += at(i);
    }
    return joined;
  }

  /// What comes before a loop's body.
  std::string heading(std::size_t i, bool is_wgsl) const {
    std::size_t end = after_parentheses(i + 1);
    if (is_wgsl || (at(i) == "while" && end == i + 1)) {
      while (end < tokens_.size() && at(end) != "{" && at(end) != ";") ++end;
    }
    return text(i, end);
  }

 private:
  const std::vector<SourceToken>& tokens_;
  std::vector<std::size_t> partners_;
};

}  // namespace

std::vector<SourceToken> tokens_in(std::string_view file, std::string_view text) {
  const bool is_wgsl = file.ends_with(".wgsl");
  std::vector<SourceToken> tokens;
  for (u64 line = 1; !text.empty();) {
    const std::size_t skipped = skipped_length(text, is_wgsl);
    const std::string_view piece = text.substr(0, skipped > 0 ? skipped : token_length(text));
    if (skipped == 0) tokens.push_back({.text = piece, .line = line});
    line += static_cast<u64>(std::ranges::count(piece, '\n'));
    text.remove_prefix(piece.size());
  }
  mark_functions(tokens);
  return tokens;
}

std::vector<SourceLoop> loops_in(const std::string& file, std::string_view text) {
  const std::vector<SourceToken> tokens = tokens_in(file, text);
  const Statements statements(tokens);
  std::vector<SourceLoop> loops;
  std::vector<std::size_t> open_ends;
  std::set<std::size_t> ends_of_do;  // each a `while` that begins no loop
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const std::string_view word = tokens[i].text;
    const bool is_loop = word == "for" || word == "do" ||
                         (word == "while" && !ends_of_do.contains(i)) ||
                         (word == "loop" && statements.at(i + 1) == "{");
    if (!is_loop) continue;
    const std::size_t end = std::min(statements.after(i), tokens.size());
    std::string heading = statements.heading(i, file.ends_with(".wgsl"));
    if (word == "do") {
      const std::size_t condition = statements.after(i + 1);
      ends_of_do.insert(condition);
      heading = "do ... " + statements.text(condition, end);
    }
    while (!open_ends.empty() && open_ends.back() <= i) open_ends.pop_back();
    loops.push_back({.loop = {.file = file, .line = tokens[i].line, .text = std::move(heading)},
                     .last_line = tokens[end - 1].line,
                     .depth = open_ends.size(),
                     .function_line = tokens[i].function_line,
                     .function_last_line = tokens[i].function_last_line});
    open_ends.push_back(end);
  }
  return loops;
}

}  // namespace isotach::explain
