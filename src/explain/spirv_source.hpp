#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "explain/inspect_spirv.hpp"
#include "explain/spirv_code.hpp"

namespace isotach::explain::spirv {

/// Ties a module to the GLSL or WGSL that it was made from, as far as that takes no compiler.
class Origin {
 public:
  Origin(const SpirvKernel& kernel, const Code& code, std::string_view entry);

  /// The author's name for a variable, or nothing. naga keeps no names and Tint changes them, so
  /// those come from the order of the declarations, if the counts agree.
  std::string name_of(user::spirv::Id variable) const;

  std::vector<Loop> loops() const;

 private:
  struct Token {
    std::string_view text;
    u64 line = 0;
    bool is_in_directive = false;
  };

  struct Function {
    std::string_view name;
    std::span<const Token> body;
  };

  void read_tokens();
  std::vector<Function> functions() const;
  void find_unused(std::string_view entry);
  bool is_used(u64 line) const;
  std::vector<std::string_view> declared_like(const Statement& variable) const;
  std::string name_by_order(const Statement& variable) const;

  const SpirvKernel& kernel_;
  const Code& code_;
  std::vector<Token> tokens_;
  std::vector<Function> unused_;
  std::set<std::string_view> used_words_;
};

}  // namespace isotach::explain::spirv
