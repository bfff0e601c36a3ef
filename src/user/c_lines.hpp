#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/arithmetic.hpp"

namespace isotach::user {

/// A line as C's preprocessor sees it. Backslashes and comments may carry it over several.
struct CLine {
  u64 number = 1;
  std::string text{};       ///< As it was written, and ended by a newline.
  std::string directive{};  ///< "include", or empty if it is code.
  std::string operand{};    ///< What follows the directive, without comments.

  /// The name that the operand starts with.
  std::string_view first_word() const;
  /// The macro of `#ifndef X` or `#if !defined(X)`, and empty for any other line.
  std::string guard() const;
};

/// The lines that hold more than blanks and comments. A byte-order mark is skipped.
std::vector<CLine> c_lines_of(std::string_view text);

}  // namespace isotach::user
