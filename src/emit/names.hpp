#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

namespace isotach::emit {

/// Hands out the author's names, changed only where a dialect or an earlier name forces it.
class Names {
 public:
  /// `reserved` is words with spaces between them, and must outlive this.
  explicit Names(std::string_view reserved);

  std::string claim(std::string_view wanted);

 private:
  std::unordered_set<std::string_view> reserved_;
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, int> repeats_;
};

// Each dialect's keywords and reserved words, and the names that its printer relies on.
extern const std::string_view cuda_reserved_words;
extern const std::string_view glsl_reserved_words;
extern const std::string_view opencl_reserved_words;
extern const std::string_view wgsl_reserved_words;

}  // namespace isotach::emit
