#pragma once

#include <cstddef>
#include <string_view>

#include "base/arithmetic.hpp"

namespace isotach::user {

/// PTX as words, strings and single marks. A word keeps its dots: "ld.param.u64", ".ptr.global".
class PtxTokens {
 public:
  PtxTokens(std::string_view text, std::string_view origin);

  /// Empty at the end.
  std::string_view peek() const { return token_; }
  std::size_t line() const { return line_; }

  /// These three throw at the end of the text.
  std::string_view take();
  std::string_view take_name();
  u64 take_number();

  bool take_if(std::string_view token);
  void expect(std::string_view token);

  [[noreturn]] void fail(std::string_view problem) const;

 private:
  void skip(std::size_t count);
  void skip_blanks();
  void advance();

  std::string_view rest_;
  std::string_view origin_;
  std::string_view token_;
  std::size_t line_ = 1;
};

}  // namespace isotach::user
