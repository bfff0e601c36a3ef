#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "expr/expression.hpp"
#include "runtime/target.hpp"
#include "user/launch.hpp"

namespace isotach::user {

/// `word`, in digits if it is a size such as 32Mi or 2^20. A compiler would refuse the first and
/// take the second for 22.
std::string with_size_spelled_out(const std::string& word);

struct Geometry {
  Dim3 groups{};
  std::optional<Dim3> threads{};
  u64 shared_bytes = 0;
};

/// A launch's counts as expressions, over its single-number arguments and over `defines`.
class GeometryFormulas {
 public:
  /// Throws for a fault that is there whatever values the names have.
  GeometryFormulas(const Launch& launch, const std::map<std::string, std::string>& defines);

  /// Throws unless each gives a whole number in range.
  Geometry evaluate() const;

 private:
  struct Formula {
    std::string title;  ///< "--groups 'n/256'"
    expr::Expression expression;
  };

  std::vector<Formula> parse(std::string_view flag, const std::vector<std::string>& texts) const;
  u32 count_of(const Formula& formula, u32 least) const;
  Dim3 counts_of(const std::vector<Formula>& formulas) const;

  expr::Names names_;
  std::vector<Formula> groups_;
  std::vector<Formula> threads_;
  std::vector<Formula> shared_;  ///< One or none.
};

/// Why `target` cannot launch it, if it cannot.
std::optional<std::string> check_geometry(const Target& target, const Geometry& geometry);

}  // namespace isotach::user
