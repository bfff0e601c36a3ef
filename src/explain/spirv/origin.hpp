#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "explain/inspect_spirv.hpp"
#include "explain/source_loops.hpp"
#include "explain/spirv/code.hpp"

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
  struct Function {
    std::string_view name;
    std::span<const SourceToken> body;
  };

  struct Declaration {
    std::string_view name;
    std::optional<u64> length{};  ///< If it is a literal.
  };

  std::vector<Function> functions() const;
  void find_unused(std::string_view entry);
  bool is_used(u64 line) const;
  std::vector<Declaration> declarations(Space wanted) const;
  std::vector<const Statement*> peers_of(const Statement& variable) const;
  std::string name_by_order(const Statement& variable) const;

  const SpirvKernel& kernel_;
  const Code& code_;
  std::vector<SourceToken> tokens_;
  std::string directives_;
  std::vector<Function> unused_;
  std::set<std::string_view> used_words_;
};

}  // namespace isotach::explain::spirv
