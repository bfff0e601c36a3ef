#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace isotach::user::wgsl {

// These bound our recursion and also naga's, which aborts the process when its stack runs out.
inline constexpr std::size_t most_nesting = 128;
inline constexpr std::size_t most_chained_operators = 1024;
inline constexpr std::size_t most_declarations = 8192;
inline constexpr std::size_t most_tokens = std::size_t{1} << 21U;

/// The tokens from `begin` up to `end`.
struct Span {
  std::size_t begin = 0;
  std::size_t end = 0;

  bool empty() const { return begin >= end; }
};

struct Token {
  /// A symbol is one character, since only a parser can tell whether `>>` is a shift.
  enum class Kind : std::uint8_t { word, number, symbol };

  Kind kind = Kind::symbol;
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
  std::uint32_t closer = 0;  ///< Of an opening bracket, the token that closes it.
};

/// New text for some tokens. With an empty span, it goes before the token `span.begin`.
struct Edit {
  Span span;
  std::string text{};
};

/// "`file`:LINE: `problem`", for the line that holds `text[offset]`.
Error error_at(std::string_view file, std::string_view text, std::size_t offset,
               std::string_view problem, std::string_view remedy,
               ErrorKind kind = ErrorKind::compile);

/// `text` with spaces in place of its comments, which may hold any bytes. Lines stay as they are.
std::string blank_comments(std::string text, std::string_view file);

/// A text cut into tokens. It is valid UTF-8, without comments, and its brackets match.
class Tokens {
 public:
  /// `file` is for messages.
  Tokens(std::string text, std::string file);

  const std::string& file() const { return file_; }
  std::size_t size() const { return tokens_.size(); }

  /// Empty past the end.
  std::string_view operator[](std::size_t at) const;
  bool is(std::size_t at, Token::Kind kind) const {
    return at < size() && tokens_[at].kind == kind;
  }
  /// Whether the tokens from `at` on spell an operator such as `<<`, with no space in it.
  bool spell(std::size_t at, std::string_view symbols) const;
  std::string_view text_of(Span span) const;

  /// The token after `at`, or after its closer if it opens a bracket.
  std::size_t skip(std::size_t at) const;
  /// What is between the bracket at `at` and its closer.
  Span inside(std::size_t at) const { return {at + 1, skip(at) - 1}; }
  /// The first `symbol` outside any bracket, or `span.end`.
  std::size_t find(Span span, std::string_view symbol) const;
  /// A list's items: commas in brackets and in template lists do not count, nor does a last one.
  std::vector<Span> split(Span span) const;

  /// The text after edits that do not overlap. All else stays on its line.
  std::string edited(std::vector<Edit> edits) const;

  std::size_t line_of(std::size_t at) const;
  [[noreturn]] void fail(std::size_t at, std::string_view problem, std::string_view remedy,
                         ErrorKind kind = ErrorKind::compile) const;

 private:
  std::size_t offset_of(std::size_t at) const;
  Token scan(std::size_t offset) const;
  void match_brackets();
  void bound_chains() const;

  std::string file_;
  std::string text_;
  std::vector<Token> tokens_;
};

}  // namespace isotach::user::wgsl
