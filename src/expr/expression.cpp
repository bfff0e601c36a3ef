#include "expr/expression.hpp"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "base/error.hpp"
#include "expr/functions.hpp"
#include "expr/limits.hpp"
#include "expr/operators.hpp"
#include "expr/syntax.hpp"

namespace isotach::expr {
namespace {

using Kind = Node::Kind;

class Interpreter {
 public:
  explicit Interpreter(const Names& names) : names_(names) {}

  Value owned(const Node& node) {
    Value storage;
    const Value& value = evaluate(node, storage);
    return &value == &storage ? std::move(storage) : budget_.copy(value);
  }

 private:
  /// A comprehension's variable. They form a chain through the call stack.
  struct Local {
    std::string_view name;
    const Value* value;
    const Local* outer;
  };

  /// Constants and names are returned where they are; only a new value is put in `storage`.
  const Value& evaluate(const Node& node, Value& storage) {
    budget_.spend(1);
    const std::vector<Node>& children = node.children;
    switch (node.kind) {
      case Kind::constant: return node.value;
      case Kind::name: return look_up(node.name);
      case Kind::unary:
        return storage = apply_unary(node.operators[0], evaluate(children[0], storage));
      case Kind::arithmetic: return arithmetic(node, storage);
      case Kind::comparison: return storage = {comparison(node)};
      case Kind::logical: return logical(node, storage);
      case Kind::conditional: return evaluate(children[test(children[1]) ? 0 : 2], storage);
      case Kind::call: return storage = call(node);
      case Kind::sequence: return storage = sequence(node);
      case Kind::comprehension: return storage = comprehension(node);
      default: internal_error("a clause is outside its comprehension");
    }
  }

  bool test(const Node& node) {
    Value storage;
    return is_true(evaluate(node, storage));
  }

  const Value& look_up(std::string_view name) const {
    for (const Local* local = locals_; local != nullptr; local = local->outer)
      if (local->name == name) return *local->value;
    const auto found = names_.find(name);
    if (found == names_.end())
      refuse(fmt::format("`{:.80}` has no value", name), "define it, or correct its spelling");
    return found->second;
  }

  const Value& arithmetic(const Node& node, Value& storage) {
    const Value* left = &evaluate(node.children[0], storage);
    Value right;
    for (std::size_t i = 0; i < node.operators.size(); ++i) {
      storage =
          apply_binary(node.operators[i], *left, evaluate(node.children[i + 1], right), budget_);
      left = &storage;
    }
    return *left;
  }

  bool comparison(const Node& node) {
    std::array<Value, 2> storage;
    const Value* left = &evaluate(node.children[0], storage[1]);
    for (std::size_t i = 0; i < node.operators.size(); ++i) {
      const Value& right = evaluate(node.children[i + 1], storage[i % 2]);
      if (!holds(node.operators[i], *left, right, budget_)) return false;
      left = &right;
    }
    return true;
  }

  const Value& logical(const Node& node, Value& storage) {
    for (std::size_t i = 0; i < node.operators.size(); ++i) {
      const Value& value = evaluate(node.children[i], storage);
      if (is_true(value) == (node.operators[i] == Operator::logical_or)) return value;
    }
    return evaluate(node.children.back(), storage);
  }

  Value call(const Node& node) {
    const std::size_t count = node.children.size();
    const auto call_using = [&](auto&& storage, auto&& arguments) {
      for (std::size_t i = 0; i < count; ++i)
        arguments[i] = &evaluate(node.children[i], storage[i]);
      return node.function->call({arguments.data(), count}, budget_);
    };
    constexpr std::size_t few = 3;  // most calls need no allocation
    return count <= few ? call_using(std::array<Value, few>{}, std::array<const Value*, few>{})
                        : call_using(Value::List(count), std::vector<const Value*>(count));
  }

  Value sequence(const Node& node) {
    Value::List elements;
    elements.reserve(node.children.size());
    for (const Node& child : node.children) elements.push_back(owned(child));
    return {std::move(elements), node.value.sequence};
  }

  Value comprehension(const Node& node) {
    Value::List elements;
    collect(node.children[0], std::span(node.children).subspan(1), elements);
    return {std::move(elements)};
  }

  void collect(const Node& element, std::span<const Node> clauses, Value::List& elements) {
    if (clauses.empty()) {
      check_length(elements.size() + 1);
      elements.push_back(owned(element));
      return;
    }
    const Node& clause = clauses.front();
    if (clause.kind == Kind::filter) {
      if (test(clause.children[0])) collect(element, clauses.subspan(1), elements);
      return;
    }
    Value source;
    Value::List characters;
    for (const Value& item :
         elements_of(evaluate(clause.children[0], source), characters, budget_)) {
      const Local local{clause.name, &item, locals_};
      locals_ = &local;
      collect(element, clauses.subspan(1), elements);
      locals_ = local.outer;
    }
  }

  const Names& names_;
  const Local* locals_ = nullptr;
  Budget budget_;
};

void find_free_names(const Node& node, std::vector<std::string_view>& bound,
                     std::set<std::string>& free) {
  if (node.kind == Kind::name && std::ranges::find(bound, node.name) == bound.end())
    free.insert(node.name);
  if (node.kind != Kind::comprehension) {
    for (const Node& child : node.children) find_free_names(child, bound, free);
    return;
  }
  const std::size_t outer = bound.size();
  for (const Node& clause : std::span(node.children).subspan(1)) {
    find_free_names(clause, bound, free);
    if (clause.kind == Kind::loop) bound.emplace_back(clause.name);
  }
  find_free_names(node.children[0], bound, free);
  bound.resize(outer);
}

/// " with x=4, y=0"
std::string describe(const std::set<std::string>& used, const Names& names) {
  std::string text;
  for (const auto& [name, value] : names)
    if (used.contains(name))
      text += fmt::format("{} {}={:.40}", text.empty() ? " with" : ",", name, to_text(value));
  return text;
}

[[noreturn]] void rethrow_in(const Error& error, std::string_view text, std::string_view values) {
  constexpr std::size_t shown = 160;
  throw Error(error.kind(),
              fmt::format("in `{}{}`{}: {}", text.substr(0, shown),
                          text.size() > shown ? "..." : "", values, error.problem()),
              error.remedy());
}

}  // namespace

struct Expression::Tree {
  std::string text;
  Node root;
  std::set<std::string> names{};
};

Expression::Expression(std::string_view text) {
  try {
    Tree tree{std::string(text), parse(text)};
    std::vector<std::string_view> bound;
    find_free_names(tree.root, bound, tree.names);
    tree_ = std::make_shared<const Tree>(std::move(tree));
  } catch (const Error& error) {
    rethrow_in(error, text, "");
  }
}

const std::string& Expression::text() const { return tree_->text; }

const std::set<std::string>& Expression::names() const { return tree_->names; }

Value Expression::evaluate(const Names& names) const {
  try {
    return Interpreter(names).owned(tree_->root);
  } catch (const Error& error) {
    rethrow_in(error, tree_->text, describe(tree_->names, names));
  }
}

}  // namespace isotach::expr
