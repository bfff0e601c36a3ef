#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "explain/inspection.hpp"

namespace isotach::explain {

/// A word or a single mark.
struct SourceToken {
  std::string_view text;
  u64 line = 0;
  /// The lines of the braces of the function that it is in, or 0.
  u64 function_line = 0;
  u64 function_last_line = 0;
};

/// Without comments, strings and the preprocessor's lines. They point into `text`.
std::vector<SourceToken> tokens_in(std::string_view file, std::string_view text);

/// A loop as its author wrote it. Lines count from 1.
struct SourceLoop {
  Loop loop;          ///< Its unrolling is unknown.
  u64 last_line = 0;  ///< Where its body ends, or a `do` loop's condition.
  u64 depth = 0;      ///< How many loops are around it.
  u64 function_line = 0;
  u64 function_last_line = 0;

  bool holds(u64 line) const { return loop.line <= line && line <= last_line; }
};

/// The `for`, `while`, `do` and `loop` statements of CUDA, GLSL or WGSL, in the order in which they
/// begin. Comments, strings and the preprocessor's lines are skipped. Any text will do.
std::vector<SourceLoop> loops_in(const std::string& file, std::string_view text);

}  // namespace isotach::explain
