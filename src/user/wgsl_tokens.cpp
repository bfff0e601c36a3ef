#include "user/wgsl_tokens.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/arithmetic.hpp"

namespace isotach::user::wgsl {
namespace {

constexpr std::string_view openers = "([{";
constexpr std::string_view closers = ")]}";
constexpr auto nowhere = std::string_view::npos;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }

std::size_t line_breaks(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count(text, '\n'));
}

/// The bytes of the blank space that starts `text`, if any does.
std::size_t blank_size(std::string_view text) {
  if (text[0] == ' ' || (text[0] >= '\t' && text[0] <= '\r')) return 1;
  for (const std::string_view blank :
       {"\xC2\x85", "\xE2\x80\x8E", "\xE2\x80\x8F", "\xE2\x80\xA8", "\xE2\x80\xA9"}) {
    if (text.starts_with(blank)) return blank.size();
  }
  return 0;
}

/// The bytes of the character beyond ASCII that starts `text`, if it is well-formed UTF-8.
std::size_t wide_size(std::string_view text) {
  const unsigned lead = static_cast<unsigned char>(text[0]);
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const std::size_t size = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (text.size() < size) return 0;
  std::uint32_t code = lead & (0x7FU >> size);
  for (const char c : text.substr(1, size - 1)) {
    const unsigned byte = static_cast<unsigned char>(c);
    if ((byte & 0xC0U) != 0x80) return 0;
    code = code << 6U | (byte & 0x3FU);
  }
  const std::uint32_t least = size == 2 ? 0x80 : size == 3 ? 0x800 : 0x10000;
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  return code >= least && code <= 0x10FFFF && !is_surrogate ? size : 0;
}

std::size_t word_size(std::string_view text) {
  std::size_t size = 0;
  while (size < text.size() && blank_size(text.substr(size)) == 0) {
    const std::size_t step =
        is_letter(text[size]) || is_digit(text[size]) ? 1 : wide_size(text.substr(size));
    if (step == 0) break;
    size += step;
  }
  return size;
}

std::size_t number_size(std::string_view text) {
  const std::string_view exponent = text.starts_with("0x") || text.starts_with("0X") ? "pP" : "eE";
  std::size_t size = 1;
  for (; size < text.size(); ++size) {
    const char c = text[size];
    const bool is_sign = (c == '+' || c == '-') && exponent.find(text[size - 1]) != nowhere;
    if (!is_digit(c) && !is_letter(c) && c != '.' && !is_sign) break;
  }
  return size;
}

/// The end of the block comment that starts at `at`, or `nowhere`. Such comments nest.
std::size_t block_comment_end(std::string_view text, std::size_t at) {
  std::size_t depth = 0;
  while (at < text.size()) {
    const std::string_view pair = text.substr(at, 2);
    at += pair == "/*" || pair == "*/" ? 2U : 1U;
    if (pair == "/*") ++depth;
    if (pair == "*/" && --depth == 0) return at;
  }
  return nowhere;
}

}  // namespace

Error error_at(std::string_view file, std::string_view text, std::size_t offset,
               std::string_view problem, std::string_view remedy, ErrorKind kind) {
  return {kind, fmt::format("{}:{}: {}", file, line_breaks(text.substr(0, offset)) + 1, problem),
          remedy};
}

std::string blank_comments(std::string text, std::string_view file) {
  for (std::size_t at = text.find('/'); at != nowhere; at = text.find('/', at + 1)) {
    std::size_t end = at;
    if (text[at + 1] == '/') end = std::min(text.find_first_of("\n\r\v\f", at), text.size());
    if (text[at + 1] == '*') end = block_comment_end(text, at);
    if (end == nowhere) throw error_at(file, text, at, "a comment never ends", "close it with */");
    for (std::size_t i = at; i < end; ++i) {
      if (text[i] != '\n') text[i] = ' ';
    }
  }
  return text;
}

Tokens::Tokens(std::string text, std::string file)
    : file_(std::move(file)), text_(blank_comments(std::move(text), file_)) {
  for (std::size_t offset = 0; offset < text_.size();) {
    if (const std::size_t blank = blank_size(std::string_view(text_).substr(offset)); blank != 0) {
      offset += blank;
      continue;
    }
    tokens_.push_back(scan(offset));
    offset += tokens_.back().size;
    if (size() > most_tokens) {
      fail(most_tokens, fmt::format("the file has over {} tokens", most_tokens),
           "pass large tables as arguments");
    }
  }
  match_brackets();
  bound_chains();
}

Token Tokens::scan(std::size_t offset) const {
  const std::string_view rest = std::string_view(text_).substr(offset);
  const auto token = [&](Token::Kind kind, std::size_t size) {
    return Token{kind, narrow<std::uint32_t>(offset), narrow<std::uint32_t>(size)};
  };
  if (is_digit(rest[0]) || (rest[0] == '.' && is_digit(text_[offset + 1])))
    return token(Token::Kind::number, number_size(rest));
  if (const std::size_t size = word_size(rest); size != 0) return token(Token::Kind::word, size);
  if (std::string_view("()[]{}<>@,;:.=+-*/%&|^~!").find(rest[0]) != nowhere)
    return token(Token::Kind::symbol, 1);

  const std::string stray =
      rest[0] > ' ' && rest[0] <= '~'
          ? fmt::format("'{}'", rest[0])
          : fmt::format("the byte 0x{:02X}", static_cast<unsigned char>(rest[0]));
  throw error_at(file_, text_, offset, fmt::format("{} is not WGSL", stray),
                 rest[0] == '#'
                     ? "WGSL has no preprocessor, so use an override, a const or {{NAME}}"
                     : "remove it, and save the file as UTF-8");
}

void Tokens::match_brackets() {
  std::vector<std::size_t> open;
  for (std::size_t at = 0; at < size(); ++at) {
    const char c = (*this)[at][0];
    if (openers.find(c) != nowhere) open.push_back(at);
    if (open.size() > most_nesting)
      fail(at, fmt::format("brackets nest over {} deep", most_nesting), "name the inner parts");
    const std::size_t kind = closers.find(c);
    if (kind == nowhere) continue;
    if (open.empty()) fail(at, fmt::format("'{}' closes nothing", c), "balance the brackets");
    if ((*this)[open.back()][0] != openers[kind]) break;
    tokens_[open.back()].closer = narrow<std::uint32_t>(at);
    open.pop_back();
  }
  if (open.empty()) return;
  fail(open.back(), fmt::format("'{}' is never closed", (*this)[open.back()]),
       "balance the brackets");
}

// `a + b + ...`, `- - ...` and `else if ...` are as deep, as trees, as they are long.
void Tokens::bound_chains() const {
  std::vector<std::size_t> starts{0};  // the depth at which each open bracket's contents begin
  std::size_t depth = 0;
  for (std::size_t at = 0; at < size(); ++at) {
    const std::string_view token = (*this)[at];
    if (token == "," || token == ";") {
      depth = starts.back();
    } else if (tokens_[at].closer != 0) {
      starts.push_back(++depth);
    } else if (closers.find(token[0]) != nowhere) {
      depth = starts.back();
      starts.pop_back();
      if (token == "}" && (*this)[at + 1] != "else") depth = starts.back();
    } else if (is(at, Token::Kind::symbol)) {
      ++depth;
    }
    if (depth > most_chained_operators) {
      fail(at, fmt::format("a statement chains over {} operators", most_chained_operators),
           "split it into several");
    }
  }
}

std::string_view Tokens::operator[](std::size_t at) const {
  if (at >= size()) return {};
  return std::string_view(text_).substr(tokens_[at].offset, tokens_[at].size);
}

std::size_t Tokens::offset_of(std::size_t at) const {
  return at < size() ? tokens_[at].offset : text_.size();
}

bool Tokens::spell(std::size_t at, std::string_view symbols) const {
  return std::string_view(text_).substr(offset_of(at)).starts_with(symbols);
}

std::string_view Tokens::text_of(Span span) const {
  if (span.empty()) return {};
  const std::size_t end = offset_of(span.end - 1) + (*this)[span.end - 1].size();
  return std::string_view(text_).substr(offset_of(span.begin), end - offset_of(span.begin));
}

std::size_t Tokens::skip(std::size_t at) const {
  return (at < size() && tokens_[at].closer != 0 ? tokens_[at].closer : at) + 1;
}

std::size_t Tokens::find(Span span, std::string_view symbol) const {
  for (std::size_t at = span.begin; at < span.end; at = skip(at)) {
    if ((*this)[at] == symbol) return at;
  }
  return span.end;
}

std::vector<Span> Tokens::split(Span span) const {
  std::vector<Span> items;
  std::size_t templates = 0;
  std::size_t begin = span.begin;
  for (std::size_t at = span.begin; at < span.end; at = skip(at)) {
    const std::string_view token = (*this)[at];
    if (token == "<" && is(at - 1, Token::Kind::word) && !spell(at, "<<")) ++templates;
    if (token == ">" && templates != 0) --templates;
    if (token == "," && templates == 0) items.push_back({std::exchange(begin, at + 1), at});
  }
  if (begin < span.end) items.push_back({begin, span.end});
  return items;
}

std::string Tokens::edited(std::vector<Edit> edits) const {
  std::ranges::stable_sort(edits, {}, [](const Edit& edit) { return edit.span.begin; });
  std::string result;
  std::size_t done = 0;
  for (const Edit& edit : edits) {
    const std::size_t begin = offset_of(edit.span.begin);
    const std::string_view replaced = text_of(edit.span);
    ensure(begin >= done, "two edits of a WGSL text overlap");
    result.append(text_, done, begin - done).append(edit.text).append(line_breaks(replaced), '\n');
    done = begin + replaced.size();
  }
  return result.append(text_, done);
}

std::size_t Tokens::line_of(std::size_t at) const {
  return line_breaks(std::string_view(text_).substr(0, offset_of(at))) + 1;
}

void Tokens::fail(std::size_t at, std::string_view problem, std::string_view remedy,
                  ErrorKind kind) const {
  throw error_at(file_, text_, offset_of(std::min(at, size() - 1)), problem, remedy, kind);
}

}  // namespace isotach::user::wgsl
