#include "expr/tokens.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "expr/limits.hpp"
#include "expr/numbers.hpp"

namespace isotach::expr {
namespace {

constexpr auto keywords =
    std::to_array<std::string_view>({"and", "else", "for", "if", "in", "not", "or"});

constexpr auto other_keywords = std::to_array<std::string_view>(
    {"None",     "as",   "assert", "async",   "await", "break",  "class",  "continue", "def",
     "del",      "elif", "except", "finally", "from",  "global", "import", "is",       "lambda",
     "nonlocal", "pass", "raise",  "return",  "try",   "while",  "with",   "yield"});

constexpr auto long_symbols = std::to_array<std::string_view>(
    {"**", "//", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", ":="});

bool is_among(const auto& words, std::string_view word) {
  return std::ranges::find(words, word) != words.end();
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool is_quote(char c) { return c == '"' || c == '\''; }

Token read_number(std::string_view rest) {
  const bool is_hex = rest.starts_with("0x") || rest.starts_with("0X");
  const auto continues = [&](std::size_t at) {
    const char c = rest[at];
    if (c == '+' || c == '-') return !is_hex && (rest[at - 1] == 'e' || rest[at - 1] == 'E');
    return is_digit(c) || is_letter(c) || c == '.';
  };
  std::size_t size = 1;
  while (size < rest.size() && continues(size)) ++size;
  const std::string_view text = rest.substr(0, size);
  const auto number = parse_number(text);
  if (!number) refuse(fmt::format("`{:.40}` is not a number that fits 64 bits", text));
  return {Token::Kind::literal, text, *number};
}

Token read_word(std::string_view rest) {
  const auto end = std::ranges::find_if(rest, [](char c) { return !is_letter(c) && !is_digit(c); });
  const std::string_view word(rest.begin(), end);
  if (is_among(other_keywords, word)) refuse_construct(fmt::format("`{}`", word));
  if (is_among(keywords, word)) return {Token::Kind::symbol, word};
  if (end != rest.end() && is_quote(*end))
    refuse_construct(fmt::format("the string prefix `{:.40}`", word));
  if (word == "True" || word == "False") return {Token::Kind::literal, word, {word == "True"}};
  return {Token::Kind::name, word};
}

Token read_string(std::string_view rest) {
  std::string text;
  for (std::size_t at = 1; at < rest.size() && rest[at] != '\n'; ++at) {
    if (rest[at] == rest[0]) return {Token::Kind::literal, rest.substr(0, at + 1), {text}};
    if (rest[at] == '\\' && at + 1 < rest.size()) {
      ++at;
      if (!is_quote(rest[at]) && rest[at] != '\\')
        refuse_construct(fmt::format("the escape `\\{}`", rest[at]));
    }
    text += rest[at];
  }
  refuse("a string is not closed");
}

Token read_token(std::string_view rest) {
  const char first = rest[0];
  if (is_digit(first) || (first == '.' && rest.size() > 1 && is_digit(rest[1])))
    return read_number(rest);
  if (is_letter(first)) return read_word(rest);
  if (is_quote(first)) return read_string(rest);
  if (const auto byte = static_cast<unsigned char>(first); byte < ' ' || byte > '~')
    refuse(fmt::format("the byte 0x{:02x} is not printable ASCII", byte));
  return {Token::Kind::symbol, rest.substr(0, is_among(long_symbols, rest.substr(0, 2)) ? 2 : 1)};
}

}  // namespace

std::vector<Token> tokenize(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  std::vector<Token> tokens;
  for (std::size_t at = text.find_first_not_of(blanks); at != std::string_view::npos;
       at = text.find_first_not_of(blanks, at + tokens.back().text.size()))
    tokens.push_back(read_token(text.substr(at)));
  tokens.emplace_back();
  return tokens;
}

void refuse_construct(std::string_view construct) {
  refuse(fmt::format("{} is outside the subset of Python that isotach reads", construct),
         "write it with the operators and functions in docs/t1-and-t4.md");
}

}  // namespace isotach::expr
