#pragma once

#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "expr/value.hpp"

namespace isotach::expr {

/// An expression in the subset of Python that T1 files use. It is parsed and interpreted here,
/// within fixed bounds; nothing is ever run. Errors are ErrorKind::invalid_argument.
class Expression {
 public:
  /// Throws, naming the construct, for anything outside the subset.
  explicit Expression(std::string_view text);

  const std::string& text() const;

  /// The names that it needs a value for.
  const std::set<std::string>& names() const;

  Value evaluate(const Names& names) const;

 private:
  struct Tree;

  std::shared_ptr<const Tree> tree_;
};

}  // namespace isotach::expr
