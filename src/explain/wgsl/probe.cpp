#include "explain/wgsl/probe.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "base/arithmetic.hpp"
#include "explain/wgsl/definitions.hpp"

namespace isotach::explain {
namespace {

constexpr std::uint32_t version_listing_all_globals = 0x10400;
constexpr std::uint32_t device_scope = 1;

/// Puts the text that `text_before` gives for each statement before it, in one pass.
template <class TextBefore>
void interleave(Assembly& assembly, const TextBefore& text_before) {
  std::vector<Statement> statements;
  for (const Statement& statement : assembly.statements) {
    for (Statement& added : parse_statements(text_before(statement)))
      statements.push_back(std::move(added));
    statements.push_back(statement);
  }
  assembly.statements = std::move(statements);
}

std::size_t place_of(const Assembly& assembly, std::string_view op) {
  return narrow<std::size_t>(std::ranges::find(assembly.statements, op, &Statement::op) -
                             assembly.statements.begin());
}

/// Each thread notes alarms in private words, with no branch, and reports them as it ends.
class Watcher {
 public:
  Watcher(Assembly& assembly, std::span<const std::string> tally)
      : assembly_(assembly), tally_(tally) {
    const std::string pointer = assembly_.declare("OpTypePointer Private " + word_);
    for (std::size_t i = 0; i < tally_.size(); ++i) {
      notes_.push_back(assembly_.fresh_id());
      assembly_.insert(place_of(assembly_, "OpFunction"),
                       fmt::format("{} = OpVariable {} Private {}", notes_[i], pointer, zero_));
    }
  }

  void watch(const std::map<std::string, Alarm>& alarms) {
    std::map<std::uint32_t, std::string> values;
    for (const auto& [id, alarm] : alarms) {
      if (!values.contains(alarm.value)) values[alarm.value] = constant(alarm.value);
    }
    const std::set<std::string> entries = share_notes_with_entry_points();
    bool is_in_entry = false;
    interleave(assembly_, [&](const Statement& statement) {
      if (statement.op == "OpFunction") is_in_entry = entries.contains(statement.result);
      if (statement.op == "OpReturn" && is_in_entry) return report();
      const auto found = alarms.find(statement.result);
      if (found == alarms.end()) return std::string();
      return note(statement, notes_.at(found->second.word), values.at(found->second.value));
    });
  }

 private:
  std::string constant(std::uint32_t value) {
    return assembly_.declare(fmt::format("OpConstant {} {}", word_, value));
  }

  std::set<std::string> share_notes_with_entry_points() {
    std::set<std::string> entries;
    for (Statement& statement : assembly_.statements) {
      if (statement.op != "OpEntryPoint") continue;
      entries.insert(statement.operands[1]);
      if (assembly_.version >= version_listing_all_globals)
        statement.operands.insert(statement.operands.end(), notes_.begin(), notes_.end());
    }
    return entries;
  }

  std::string note(const Statement& clamp, const std::string& notes, const std::string& value) {
    return fmt::format(
        "{0}_fires = OpUGreaterThan {1} {3} {4}\n"
        "{0}_old = OpLoad {2} {5}\n"
        "{0}_new = OpSelect {2} {0}_fires {6} {0}_old\n"
        "OpStore {5} {0}_new",
        assembly_.fresh_id(), truth_, word_, clamp.operands[3], clamp.operands[4], notes, value);
  }

  std::string report() {
    std::string text;
    for (std::size_t i = 0; i < tally_.size(); ++i) {
      text += fmt::format(
          "{0}_noted = OpLoad {2} {5}\n"
          "{0}_fired = OpINotEqual {1} {0}_noted {3}\n"
          "OpSelectionMerge {0}_end None\n"
          "OpBranchConditional {0}_fired {0}_tell {0}_end\n"
          "{0}_tell = OpLabel\n"
          "{0}_word = OpAccessChain {6}\n"
          "{0}_old = OpAtomicUMax {2} {0}_word {4} {3} {0}_noted\n"
          "OpBranch {0}_end\n"
          "{0}_end = OpLabel\n",
          assembly_.fresh_id(), truth_, word_, zero_, scope_, notes_[i], tally_[i]);
    }
    return text;
  }

  Assembly& assembly_;
  std::span<const std::string> tally_;
  std::string truth_ = assembly_.declare("OpTypeBool");
  std::string word_ = assembly_.declare("OpTypeInt 32 0");
  std::string zero_ = constant(0);
  std::string scope_ = constant(device_scope);
  std::vector<std::string> notes_;
};

/// An index into the runtime-sized array that is the last member of `block`.
struct Subscript {
  std::string block;
  std::uint32_t member = 0;
  std::string index;
};

std::optional<Subscript> runtime_subscript(const Statement& chain, const Definitions& ids) {
  if (chain.op != "OpAccessChain") return std::nullopt;
  // naga reaches the array in one chain, and its element in the next.
  std::vector<std::string> path(chain.operands.begin() + 1, chain.operands.end());
  if (const Statement& base = ids[path[0]]; base.op == "OpAccessChain" && base.operands.size() == 3)
    path = {base.operands[1], base.operands[2], path.at(1)};

  const Statement& block = ids[ids[ids.type_of(path[0])].operands[1]];
  if (path.size() < 3 || block.op != "OpTypeStruct") return std::nullopt;
  const std::uint32_t member = ids.number(path[1]).value_or(0);
  if (ids[block.operands[member]].op != "OpTypeRuntimeArray") return std::nullopt;
  return Subscript{path[0], member, path[2]};
}

std::string glsl_instructions(Assembly& assembly) {
  constexpr std::string_view name = "\"GLSL.std.450\"";
  for (const Statement& statement : assembly.statements) {
    if (statement.op == "OpExtInstImport" && statement.operands[0] == name) return statement.result;
  }
  std::string id = assembly.fresh_id();
  assembly.insert(place_of(assembly, "OpMemoryModel"),
                  fmt::format("{} = OpExtInstImport {}", id, name));
  return id;
}

}  // namespace

void watch_clamps(Assembly& assembly, const std::map<std::string, Alarm>& alarms,
                  std::span<const std::string> tally) {
  Watcher(assembly, tally).watch(alarms);
}

std::vector<std::string> add_idle_clamps(Assembly& assembly) {
  const std::string glsl = glsl_instructions(assembly);
  const std::string word = assembly.declare("OpTypeInt 32 0");
  const std::string one = assembly.declare(fmt::format("OpConstant {} 1", word));
  const Definitions ids(assembly);
  std::vector<std::string> clamps;
  interleave(assembly, [&](const Statement& statement) {
    const auto subscript = runtime_subscript(statement, ids);
    if (!subscript) return std::string();
    return fmt::format(
        "{0}_length = OpArrayLength {1} {2} {3}\n"
        "{0}_last = OpISub {1} {0}_length {4}\n"
        "{0} = OpExtInst {1} {5} UMin {6} {0}_last",
        clamps.emplace_back(assembly.fresh_id()), word, subscript->block, subscript->member, one,
        glsl, subscript->index);
  });
  return clamps;
}

}  // namespace isotach::explain
