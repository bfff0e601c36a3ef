#include "explain/wgsl/checks.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "explain/wgsl/definitions.hpp"

namespace isotach::explain {
namespace {

/// `value + TAG - TAG`
struct Tag {
  const Site* site;
  const Statement* addition;
};

class Finder {
 public:
  Finder(const Assembly& assembly, std::span<const Site> sites) : ids_(assembly), sites_(sites) {}

  std::optional<Tag> tag_ending_in(const Statement& subtraction) const {
    if (subtraction.op != "OpISub") return std::nullopt;
    const std::uint32_t tag = ids_.number(subtraction.operands[2]).value_or(0);
    if (tag < first_tag || tag - first_tag >= sites_.size()) return std::nullopt;
    const Statement& addition = ids_.before_casts(subtraction.operands[1]);
    if (addition.op != "OpIAdd" || ids_.number(addition.operands[2]) != tag) return std::nullopt;
    return Tag{&sites_[tag - first_tag], &addition};
  }

  std::optional<Clamp> as_clamp(const Statement& statement) const {
    if (statement.op != "OpExtInst" || statement.operands[2] != "UMin") return std::nullopt;
    const auto tag = tag_ending_in(ids_.before_casts(statement.operands[3]));
    if (!tag) return std::nullopt;
    // After `let i = 3`, naga clamps a[i] only because of the tag. The driver folds that away.
    if (ids_.number(tag->addition->operands[1]) && ids_.number(statement.operands[4]))
      return std::nullopt;
    return Clamp{statement.result, *tag->site};
  }

  /// If it is `if all(variable == vec2u(0))`.
  std::optional<Counter> as_counter_test(const Statement& branch) const {
    if (branch.op != "OpBranchConditional") return std::nullopt;
    const Statement& all = ids_[branch.operands[0]];
    if (all.op != "OpAll" || ids_[all.operands[1]].op != "OpIEqual") return std::nullopt;
    for (const std::string& side : std::span(ids_[all.operands[1]].operands).subspan(1)) {
      if (ids_[side].op != "OpLoad") continue;
      const Statement& variable = ids_[ids_[side].operands[1]];
      if (variable.op == "OpVariable" && variable.operands[1] == "Function")
        return Counter{variable.result};
    }
    return std::nullopt;
  }

 private:
  Definitions ids_;
  std::span<const Site> sites_;
};

}  // namespace

CheckedCode find_checks(Assembly tagged, std::span<const Site> sites) {
  CheckedCode code{std::move(tagged)};
  const Finder finder(code.assembly, sites);
  std::set<std::string> tags;
  std::optional<Counter> awaiting_site;  // a counter is tested just before its loop's body
  for (const Statement& statement : code.assembly.statements) {
    if (auto clamp = finder.as_clamp(statement)) code.clamps.push_back(std::move(*clamp));
    if (auto counter = finder.as_counter_test(statement)) awaiting_site = std::move(counter);
    const auto tag = finder.tag_ending_in(statement);
    if (!tag) continue;
    tags.insert({statement.result, tag->addition->result});
    if (!awaiting_site || !tag->site->array.empty()) continue;
    code.counters.push_back({awaiting_site->variable, *tag->site});
    awaiting_site.reset();
  }
  for (Statement& statement : code.assembly.statements) {
    if (!tags.contains(statement.result)) continue;
    statement.op = "OpCopyObject";
    statement.operands.resize(2);
  }
  return code;
}

}  // namespace isotach::explain
