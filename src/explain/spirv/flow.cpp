#include "explain/spirv/flow.hpp"

#include <algorithm>

namespace isotach::explain::spirv {
namespace {

// Built-in variables, as section 3 of the specification numbers them.
constexpr user::spirv::Word group_count = 24;
constexpr user::spirv::Word group_id = 26;

constexpr int deepest_condition = 4;

/// The statement after one of the body, which OpFunctionEnd ensures.
const Statement& after(const Statement& statement) {
  const Statement* next = &statement + 1;
  while (next->op == "OpLine" || next->op == "OpNoLine") ++next;
  return *next;
}

}  // namespace

void Dependence::add(const Dependence& other) {
  *this = {thread || other.thread, data || other.data, parameter || other.parameter,
           loop || other.loop};
}

Flow::Flow(const Code& code) : code_(code) {
  read_structure();
  for (auto& [label, cycle] : cycles_) find_exits(cycle);
  for (const Statement& statement : code.statements()) {
    if (statement.op == "OpVariable") dependences_[statement.result] = source_of(statement);
  }
  while (propagate()) {
  }
}

void Flow::read_structure() {
  const Statement* label = code_.body().front();
  for (const Statement* statement : code_.body()) {
    if (statement->op == "OpLabel") label = statement;
    blocks_[statement] = &label->result;
    const bool is_loop = statement->op == "OpLoopMerge";
    if (!is_loop && statement->op != "OpSelectionMerge") continue;
    const std::string& merge = statement->operands.at(0);
    regions_[merge] = region_of(*statement);
    if (is_loop) {
      cycles_[label->result] = {label, &code_.definition(merge)};
    } else if (const Statement& branch = after(*statement); !branch.operands.empty()) {
      selectors_[merge] = branch.operands[0];
    }
  }
}

void Flow::find_exits(Cycle& cycle) const {
  // naga and Tint write `if (test) {} else { break; }`.
  const auto leaves = [&](const std::string& target) {
    const Statement& label = code_.definition(target);
    if (&label == cycle.merge) return true;
    return after(label).op == "OpBranch" && after(label).operands.at(0) == cycle.merge->result;
  };
  for (const Statement* statement = cycle.header; statement < cycle.merge; ++statement) {
    if (statement->op != "OpBranchConditional") continue;
    if (leaves(statement->operands.at(1))) cycle.exits.push_back({statement, true});
    if (leaves(statement->operands.at(2))) cycle.exits.push_back({statement, false});
  }
}

Dependence Flow::source_of(const Statement& variable) const {
  const Space space = code_.space_of(variable.result);
  if (space == Space::local) return {};
  if (space == Space::parameter) return {.parameter = true};
  if (space != Space::built_in) return {.data = true};
  const auto which =
      code_.binary().decoration(number_of(variable.result), user::spirv::Decoration::built_in);
  const bool is_shared = which == group_count || which == group_id;
  return {.thread = !is_shared, .parameter = is_shared};
}

/// `i < 8 && i < n` bounds a loop as well as `i < 8` does. The counters that naga and Tint add do
/// not, and they end in OpAll.
bool Flow::has_constant_test(const std::string& condition, int depth) const {
  const Statement& test = code_.definition(condition);
  if (test.op.ends_with("Than") ||
      (test.op.ends_with("Equal") && !test.op.starts_with("OpLogical")))
    return !dependence(condition).any();
  const bool is_compound =
      test.op.starts_with("OpLogical") || test.op == "OpSelect" || test.op == "OpPhi";
  if (!is_compound || depth == deepest_condition) return false;
  std::vector<std::string> parts = test.operands;
  if (test.op == "OpPhi" && selectors_.contains(block_of(test)))
    parts.push_back(selectors_.at(block_of(test)));  // the left side of a short circuit
  return std::ranges::any_of(
      parts, [&](const std::string& part) { return has_constant_test(part, depth + 1); });
}

Dependence Flow::control_of(const Statement& phi) const {
  const std::string& block = block_of(phi);
  if (const Cycle* cycle = cycle_at(block)) {
    return {.loop = std::ranges::none_of(cycle->exits, [&](const Exit& exit) {
              return has_constant_test(exit.branch->operands[0], 0);
            })};
  }
  const auto selector = selectors_.find(block);
  return selector == selectors_.end() ? Dependence{} : dependence(selector->second);
}

/// One pass over the code. Dependences only grow, so the passes end.
bool Flow::propagate() {
  bool has_changed = false;
  for (const Statement* statement : code_.body()) {
    const bool is_store = statement->op == "OpStore";
    if (is_store ? code_.space_of(statement->operands.at(0)) != Space::local
                 : statement->result.empty()) {
      continue;
    }
    const std::string& target =
        is_store ? code_.path_of(statement->operands[0]).root->result : statement->result;
    Dependence found = dependence(target);
    for (const std::string& operand : statement->operands) found.add(dependence(operand));
    if (statement->op == "OpPhi") found.add(control_of(*statement));
    if (statement->op.starts_with("OpGroupNonUniform")) found.data = true;
    if (found == dependence(target)) continue;
    dependences_[target] = found;
    has_changed = true;
  }
  return has_changed;
}

Dependence Flow::dependence(const std::string& id) const {
  const auto found = dependences_.find(id);
  return found == dependences_.end() ? Dependence{} : found->second;
}

const std::string& Flow::region_of(const Statement& statement) const {
  const auto found = regions_.find(block_of(statement));
  return found == regions_.end() ? block_of(statement) : found->second;
}

const Cycle* Flow::cycle_at(const std::string& label) const {
  const auto found = cycles_.find(label);
  return found == cycles_.end() ? nullptr : &found->second;
}

}  // namespace isotach::explain::spirv
