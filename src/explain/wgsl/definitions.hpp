#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>

#include "base/text.hpp"
#include "explain/assembly.hpp"

namespace isotach::explain {

/// The statement that defines each id. It holds until statements are added or removed.
class Definitions {
 public:
  explicit Definitions(const Assembly& assembly) {
    for (const Statement& statement : assembly.statements) {
      if (!statement.result.empty()) by_id_.emplace(statement.result, &statement);
    }
  }

  const Statement& operator[](const std::string& id) const { return *by_id_.at(id); }

  const std::string& type_of(const std::string& value) const { return (*this)[value].operands[0]; }

  /// Tint does signed arithmetic on unsigned bits.
  const Statement& before_casts(const std::string& id) const {
    const Statement& statement = (*this)[id];
    return statement.op == "OpBitcast" ? before_casts(statement.operands[1]) : statement;
  }

  /// The value of a constant that is a whole number and not negative.
  std::optional<std::uint32_t> number(const std::string& id) const {
    const Statement& statement = before_casts(id);
    if (statement.op != "OpConstant") return std::nullopt;
    return parse_whole<std::uint32_t>(statement.operands[1]);
  }

 private:
  std::unordered_map<std::string, const Statement*> by_id_;
};

}  // namespace isotach::explain
