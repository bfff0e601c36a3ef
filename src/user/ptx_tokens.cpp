#include "user/ptx_tokens.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/format.h>

namespace isotach::user {
namespace {

constexpr std::size_t most_quoted = 60;

bool starts_name(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' || c == '%';
}

bool is_in_word(char c) { return starts_name(c) || (c >= '0' && c <= '9') || c == '.'; }

std::size_t token_length(std::string_view text) {
  std::size_t length = 0;
  if (text.starts_with('"')) {
    for (length = 1; length < text.size() && text[length] != '"' && text[length] != '\n';) {
      length += text.substr(length).starts_with("\\\"") ? 2U : 1U;
    }
    return length + (text.substr(length).starts_with('"') ? 1U : 0U);
  }
  while (length < text.size()) {
    const bool is_qualifier = text.substr(length).starts_with("::");  // ld.shared::cta
    if (!is_qualifier && !is_in_word(text[length])) break;
    length += is_qualifier ? 2U : 1U;
  }
  return std::max<std::size_t>(length, 1);
}

}  // namespace

PtxTokens::PtxTokens(std::string_view text, std::string_view origin)
    : rest_(text), origin_(origin) {
  advance();
}

void PtxTokens::skip(std::size_t count) {
  const std::string_view skipped = rest_.substr(0, count);
  line_ += static_cast<std::size_t>(std::ranges::count(skipped, '\n'));
  rest_.remove_prefix(skipped.size());
}

void PtxTokens::skip_blanks() {
  while (true) {
    skip(rest_.find_first_not_of(std::string_view(" \t\r\n\f\v\0", 7)));
    if (rest_.starts_with("//")) {
      skip(rest_.find('\n'));
    } else if (rest_.starts_with("/*")) {
      const std::size_t end = rest_.find("*/", 2);
      if (end == std::string_view::npos) fail("a comment is never closed");
      skip(end + 2);
    } else {
      return;
    }
  }
}

void PtxTokens::advance() {
  skip_blanks();
  token_ = rest_.substr(0, token_length(rest_));
  rest_.remove_prefix(token_.size());
}

std::string_view PtxTokens::take() {
  const std::string_view token = token_;
  if (token.empty()) fail("the text is cut off");
  advance();
  return token;
}

std::string_view PtxTokens::take_name() {
  if (!token_.empty() && !starts_name(token_.front())) {
    fail(fmt::format("expected a name, and found '{}'", token_.substr(0, most_quoted)));
  }
  return take();
}

u64 PtxTokens::take_number() {
  std::string_view digits = token_;
  if (digits.ends_with('U')) digits.remove_suffix(1);
  int base = digits.starts_with('0') ? 8 : 10;
  if (digits.size() > 2 && base == 8 && std::string_view("xXbB").find(digits[1]) < 4) {
    base = digits[1] == 'x' || digits[1] == 'X' ? 16 : 2;
    digits.remove_prefix(2);
  }
  u64 value = 0;
  const char* end = digits.data() + digits.size();
  const auto read = std::from_chars(std::to_address(digits.begin()), end, value, base);
  if (!token_.empty() && (read.ec != std::errc{} || read.ptr != end)) {
    fail(fmt::format("expected a number, and found '{}'", token_.substr(0, most_quoted)));
  }
  take();
  return value;
}

bool PtxTokens::take_if(std::string_view token) {
  if (token_ != token) return false;
  advance();
  return true;
}

void PtxTokens::expect(std::string_view token) {
  if (!token_.empty() && token_ != token) {
    fail(fmt::format("expected '{}', and found '{}'", token, token_.substr(0, most_quoted)));
  }
  take();
}

void PtxTokens::fail(std::string_view problem) const {
  throw Error(ErrorKind::compile, fmt::format("{}:{}: {}", origin_, line_, problem),
              "give a whole PTX module, as nvcc -ptx writes it");
}

}  // namespace isotach::user
