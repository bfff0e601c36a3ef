#include "expr/syntax.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include "expr/functions.hpp"
#include "expr/limits.hpp"
#include "expr/tokens.hpp"

namespace isotach::expr {
namespace {

using Kind = Node::Kind;

/// How tightly operators bind, loosest first.
enum class Level : std::uint8_t {
  either,
  both,
  negation,
  comparison,
  bit_or,
  bit_xor,
  bit_and,
  shift,
  sum,
  product,
  sign,
  power,
};

struct Grammar {
  Operator op;
  std::string_view spelling;
  Level level;
};

constexpr auto grammar = std::to_array<Grammar>({
    {Operator::logical_or, "or", Level::either},
    {Operator::logical_and, "and", Level::both},
    {Operator::logical_not, "not", Level::negation},
    {Operator::equal, "==", Level::comparison},
    {Operator::not_equal, "!=", Level::comparison},
    {Operator::less, "<", Level::comparison},
    {Operator::less_equal, "<=", Level::comparison},
    {Operator::greater, ">", Level::comparison},
    {Operator::greater_equal, ">=", Level::comparison},
    {Operator::in, "in", Level::comparison},
    {Operator::not_in, "not in", Level::comparison},
    {Operator::bit_or, "|", Level::bit_or},
    {Operator::bit_xor, "^", Level::bit_xor},
    {Operator::bit_and, "&", Level::bit_and},
    {Operator::shift_left, "<<", Level::shift},
    {Operator::shift_right, ">>", Level::shift},
    {Operator::add, "+", Level::sum},
    {Operator::subtract, "-", Level::sum},
    {Operator::multiply, "*", Level::product},
    {Operator::divide, "/", Level::product},
    {Operator::floor_divide, "//", Level::product},
    {Operator::modulo, "%", Level::product},
    {Operator::add, "+", Level::sign},
    {Operator::subtract, "-", Level::sign},
    {Operator::invert, "~", Level::sign},
    {Operator::power, "**", Level::power},
});

Node parent_of(Kind kind, Node first) {
  Node node{kind};
  node.children.push_back(std::move(first));
  return node;
}

/// Makes a list of constants a constant, so that `x in [1, 2, 4]` builds nothing when evaluated.
Node folded(Node sequence) {
  if (!std::ranges::all_of(sequence.children,
                           [](const Node& n) { return n.kind == Kind::constant; }))
    return sequence;
  Value::List elements;
  for (Node& child : sequence.children) elements.push_back(std::move(child.value));
  return {.value = {std::move(elements), sequence.value.sequence}};
}

class Parser {
 public:
  explicit Parser(std::string_view text) : tokens_(tokenize(text)) {}

  Node whole() { return parenthesized(""); }

 private:
  const Token& next() const { return tokens_[at_]; }

  bool take(std::string_view symbol) {
    if (next().text != symbol) return false;
    if (next().kind != Token::Kind::end) ++at_;
    return true;
  }

  void expect(std::string_view symbol) {
    if (!take(symbol)) unexpected();
  }

  std::optional<Operator> take_operator(Level level) {
    if (level == Level::comparison && take("not")) {
      expect("in");
      return Operator::not_in;
    }
    for (const Grammar& rule : grammar)
      if (rule.level == level && take(rule.spelling)) return rule.op;
    return std::nullopt;
  }

  std::string take_name() {
    if (next().kind != Token::Kind::name) unexpected();
    return std::string(tokens_[at_++].text);
  }

  [[noreturn]] void unexpected() const {
    const std::string_view text = next().text;
    if (next().kind == Token::Kind::end) refuse("it ends too soon");
    if (text == "{") refuse_construct("a set or dictionary");
    if (text == ":") refuse_construct("a slice");
    if (text == "=" || text == ":=") refuse_construct("an assignment or keyword argument");
    if (text == "&&" || text == "||" || text == "!")
      refuse(fmt::format("`{}` is not Python", text), "write `and`, `or` and `not`");
    refuse(fmt::format("`{:.40}` is out of place", text));
  }

  void descend() {
    if (++depth_ > max_nesting)
      refuse(fmt::format("it is nested more than {} deep", max_nesting), "make it simpler");
  }

  Node nested(Level level) {
    descend();
    Node node = operation(level);
    --depth_;
    return node;
  }

  Node expression() {
    Node node = nested(Level::either);
    if (!take("if")) return node;
    descend();
    node = parent_of(Kind::conditional, std::move(node));
    node.children.push_back(operation(Level::either));
    expect("else");
    node.children.push_back(expression());
    --depth_;
    return node;
  }

  Node operation(Level level) {
    if (level == Level::power) return power();
    const auto tighter = static_cast<Level>(static_cast<int>(level) + 1);
    if (level == Level::negation || level == Level::sign) {
      const auto op = take_operator(level);
      if (!op) return operation(tighter);
      Node node = parent_of(Kind::unary, nested(level));
      node.operators = {*op};
      return node;
    }
    const Kind kind = level < Level::comparison    ? Kind::logical
                      : level == Level::comparison ? Kind::comparison
                                                   : Kind::arithmetic;
    Node run = parent_of(kind, operation(tighter));
    while (const auto op = take_operator(level)) {
      run.operators.push_back(*op);
      run.children.push_back(operation(tighter));
    }
    return std::move(run.operators.empty() ? run.children.front() : run);
  }

  /// An atom, its subscripts and its exponent.
  Node power() {
    Node run = parent_of(Kind::arithmetic, atom());
    while (take("[")) {
      run.operators.push_back(Operator::index);
      run.children.push_back(expression());
      expect("]");
    }
    if (take(".")) refuse_construct(fmt::format("the attribute `.{:.40}`", take_name()));
    if (take("(")) refuse_construct("a call of a computed value");
    if (take("**")) {
      run.operators.push_back(Operator::power);
      run.children.push_back(nested(Level::sign));
    }
    return std::move(run.operators.empty() ? run.children.front() : run);
  }

  Node atom() {
    if (next().kind == Token::Kind::literal) return {.value = tokens_[at_++].value};
    if (take("("))
      return take(")") ? Node{.value = {Value::List{}, Value::Sequence::tuple}}
                       : parenthesized(")");
    if (take("[")) return list();
    std::string name = take_name();
    if (name == "math" && take(".")) {
      name += "." + take_name();
      if (next().text != "(") refuse_construct(fmt::format("the attribute `{:.40}`", name));
    }
    return take("(") ? call(name) : Node{.kind = Kind::name, .name = std::move(name)};
  }

  /// One expression, or a tuple if there is a comma. The whole text is closed by "".
  Node parenthesized(std::string_view closer) {
    Node first = expression();
    if (take(closer)) return first;
    Node tuple = parent_of(Kind::sequence, std::move(first));
    tuple.value.sequence = Value::Sequence::tuple;
    read_further_items(tuple, closer);
    return folded(std::move(tuple));
  }

  Node list() {
    if (take("]")) return {.value = {Value::List{}}};
    Node first = expression();
    if (next().text == "for") return comprehension(std::move(first), "]");
    Node node = parent_of(Kind::sequence, std::move(first));
    read_further_items(node, "]");
    return folded(std::move(node));
  }

  Node call(const std::string& name) {
    const Function* const function = find_function(name);
    if (function == nullptr) refuse_construct(fmt::format("the function `{:.40}`", name));
    Node node{.kind = Kind::call, .function = function};
    if (!take(")")) {
      node.children.push_back(expression());
      if (next().text == "for")
        node.children[0] = comprehension(std::move(node.children[0]), ")");
      else
        read_further_items(node, ")");
    }
    const std::size_t count = node.children.size();
    if (count < function->least_arguments || count > function->most_arguments)
      refuse(fmt::format("`{}` does not take {} argument{}", name, count, count == 1 ? "" : "s"));
    return node;
  }

  void read_further_items(Node& node, std::string_view closer) {
    while (take(",") && next().text != closer) node.children.push_back(expression());
    expect(closer);
  }

  Node comprehension(Node element, std::string_view closer) {
    Node node = parent_of(Kind::comprehension, std::move(element));
    const std::size_t outer_depth = depth_;
    while (!take(closer)) {
      descend();  // each clause runs inside the one before it
      Node clause{take("if") ? Kind::filter : Kind::loop};
      if (clause.kind == Kind::loop) {
        expect("for");
        clause.name = take_name();
        if (take(",")) refuse_construct("unpacking in a `for`");
        expect("in");
      }
      clause.children.push_back(operation(Level::either));
      node.children.push_back(std::move(clause));
    }
    depth_ = outer_depth;
    return node;
  }

  std::vector<Token> tokens_;
  std::size_t at_ = 0;
  std::size_t depth_ = 0;
};

}  // namespace

std::string_view spelling(Operator op) {
  const auto rule = std::ranges::find(grammar, op, &Grammar::op);
  return rule == grammar.end() ? "[]" : rule->spelling;
}

Node parse(std::string_view text) {
  if (text.size() > max_text_bytes)
    refuse(fmt::format("it is longer than {} bytes", max_text_bytes), "make it shorter");
  return Parser(text).whole();
}

}  // namespace isotach::expr
