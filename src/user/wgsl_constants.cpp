#include "user/wgsl_constants.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include "user/wgsl_operations.hpp"

namespace isotach::user::wgsl {
namespace {

using Kind = Declaration::Kind;

constexpr std::size_t most_elements = 1024;

struct Operator {
  std::string_view symbols;
  int precedence;
};

// Longest first. WGSL demands brackets wherever C's order would surprise, so C's order serves.
constexpr std::array<Operator, 18> operators{{{"||", 1},
                                              {"&&", 2},
                                              {"==", 6},
                                              {"!=", 6},
                                              {"<=", 6},
                                              {">=", 6},
                                              {"<<", 7},
                                              {">>", 7},
                                              {"|", 3},
                                              {"^", 4},
                                              {"&", 5},
                                              {"<", 6},
                                              {">", 6},
                                              {"+", 8},
                                              {"-", 8},
                                              {"*", 9},
                                              {"/", 9},
                                              {"%", 9}}};

bool is_vector_name(std::string_view name) {
  return name.size() >= 4 && name.starts_with("vec") && name[3] >= '2' && name[3] <= '4';
}

}  // namespace

/// Reads one expression, and evaluates it as it goes.
class Constants::Reader {
 public:
  Reader(Constants& constants, Span span)
      : constants_(constants), tokens_(constants.module_.tokens), span_(span), at_(span.begin) {}

  Constant read() {
    Constant value = binary(1);
    if (at_ != span_.end) fail(fmt::format("'{}' is out of place", tokens_[at_]));
    return value;
  }

 private:
  [[noreturn]] void fail(std::string_view why) const {
    const std::string_view text = tokens_.text_of(span_);
    const std::string_view shown = text.substr(0, text.find_first_of("\r\n"));
    tokens_.fail(span_.begin, fmt::format("cannot evaluate '{}': {}", shown, why),
                 "correct it, or write the number that it stands for");
  }

  std::string_view next() const { return at_ < span_.end ? tokens_[at_] : ""; }

  Number checked(Number number) const {
    if (!number.fits()) fail("a result is undefined, or out of its type's range");
    return number;
  }

  /// Element by element. A scalar goes with every element of the others.
  Constant apply(std::string_view operation, const std::vector<Constant>& operands) const {
    std::size_t size = 1;
    for (const Constant& operand : operands) size = std::max(size, operand.size());
    Constant results;
    for (std::size_t i = 0; i < size; ++i) {
      std::vector<Number> numbers;
      for (const Constant& operand : operands) {
        if (operand.size() != 1 && operand.size() != size) fail("its vectors differ in size");
        numbers.push_back(operand[i % operand.size()]);
      }
      const std::optional<Number> result = compute(operation, numbers);
      if (!result) fail(fmt::format("isotach does not evaluate this use of '{}'", operation));
      results.push_back(checked(*result));
    }
    return results;
  }

  Constant binary(int least_precedence) {
    Constant left = unary();
    while (at_ < span_.end) {
      const auto found = std::ranges::find_if(
          operators, [&](const Operator& known) { return tokens_.spell(at_, known.symbols); });
      if (found == operators.end() || found->precedence < least_precedence) break;
      at_ += found->symbols.size();
      left = apply(found->symbols, {left, binary(found->precedence + 1)});
    }
    return left;
  }

  Constant unary() {
    const std::size_t first = at_;
    while (next() == "-" || next() == "!" || next() == "~") ++at_;
    std::size_t prefix = at_;
    Constant value = primary();
    while (next() == "." || next() == "[") value = next() == "." ? swizzle(value) : element(value);
    while (prefix-- > first) value = apply(tokens_[prefix], {value});
    return value;
  }

  Span take_brackets() { return tokens_.inside(std::exchange(at_, tokens_.skip(at_))); }

  Constant swizzle(const Constant& vector) {
    ++at_;
    Constant picked;
    for (const char letter : next()) {
      const std::size_t place = std::string_view("xyzwrgba").find(letter);
      if (place == std::string_view::npos || place % 4 >= vector.size() || picked.size() == 4)
        fail(fmt::format("there is no component '{}'", next()));
      picked.push_back(vector[place % 4]);
    }
    if (picked.empty()) fail("it ends too soon");
    ++at_;
    return picked;
  }

  Constant element(const Constant& array) {
    const std::uint32_t index = constants_.count(take_brackets());
    if (index >= array.size()) fail(fmt::format("there is no element {}", index));
    return {array[index]};
  }

  Constant primary() {
    const std::string_view token = next();
    if (token.empty()) fail("it ends too soon");
    if (token == "(") return constants_.evaluate(take_brackets());
    const std::size_t name_at = at_++;
    if (const std::optional<Number> literal = parse_literal(token)) return {*literal};
    if (!tokens_.is(name_at, Token::Kind::word)) fail(fmt::format("'{}' is not a number", token));

    const Declaration* declared = constants_.module_.find(token);
    if (declared == nullptr && (token == "array" || is_vector_name(token))) return construct(token);
    if (next() == "(") return call(name_at);
    if (declared == nullptr ||
        (declared->kind != Kind::constant && declared->kind != Kind::overridable))
      fail(fmt::format("'{}' is not a const or an override", token));
    return constants_.value_of(*declared);
  }

  std::vector<Constant> arguments() {
    if (next() != "(") fail("a '(' is missing");
    const Span list = take_brackets();
    // Unlike `split`, this takes `a < b, c > d` for two comparisons.
    std::vector<Constant> values;
    for (std::size_t at = list.begin; at < list.end;) {
      std::size_t end = tokens_.find({at, list.end}, ",");
      if (tokens_[at] == "array") end = tokens_.split({at, list.end}).front().end;
      if (values.size() == most_elements)
        fail(fmt::format("it has over {} elements", most_elements));
      values.push_back(constants_.evaluate({at, end}));
      at = end + 1;
    }
    return values;
  }

  Constant call(std::size_t name_at) {
    const std::vector<Constant> values = arguments();
    const std::optional<NumberType> type = constants_.scalar_type({name_at, name_at + 1});
    if (!type) return apply(tokens_[name_at], values);
    if (values.empty()) return {{*type, 0}};
    return {checked(convert(values[0][0], *type))};
  }

  Constant construct(std::string_view name) {
    const bool is_array = name == "array";
    std::optional<NumberType> type = is_array ? std::nullopt : number_type_suffixed(name.substr(4));
    if (next() == "<") {
      type = constants_.scalar_type({at_ + 1, at_ + 2});
      at_ = tokens_.find({at_, span_.end}, ">") + 1;
    }
    Constant elements;
    for (const Constant& part : arguments()) {
      if (is_array && part.size() != 1) fail("isotach evaluates only arrays of scalars");
      elements.insert(elements.end(), part.begin(), part.end());
    }
    const std::size_t size = is_array ? elements.size() : static_cast<std::size_t>(name[3] - '0');
    if (elements.size() <= 1) elements.resize(size, elements.empty() ? Number{} : elements[0]);
    if (size == 0 || elements.size() != size) fail("it has the wrong number of elements");
    const NumberType common = type.value_or(std::ranges::max(elements, {}, &Number::type).type);
    for (Number& number : elements) number = checked(convert(number, common));
    return elements;
  }

  Constants& constants_;
  const Tokens& tokens_;
  Span span_;
  std::size_t at_;
};

Constant Constants::evaluate(Span expression) {
  if (depth_ == most_nesting) {
    module_.tokens.fail(
        expression.begin,
        fmt::format("a constant depends on itself, or nests over {} deep", most_nesting),
        "write the number that it stands for");
  }
  ++depth_;
  try {
    Constant value = Reader(*this, expression).read();
    --depth_;
    return value;
  } catch (const Error&) {
    --depth_;
    throw;
  }
}

std::uint32_t Constants::count(Span expression, std::uint32_t least) {
  const Constant value = evaluate(expression);
  const Number number = value[0];
  if (value.size() == 1 && is_integer(number.type) && number.value >= least &&
      number.value < 0x1p32)
    return static_cast<std::uint32_t>(number.value);
  module_.tokens.fail(
      expression.begin,
      fmt::format("'{}' is {}", module_.tokens.text_of(expression),
                  value.size() == 1 && is_integer(number.type) ? fmt::to_string(number.value)
                                                               : "not an integer"),
      fmt::format("make it an integer of {} or more that fits in 32 bits", least));
}

std::optional<std::uint32_t> Constants::attribute(const Named& owner, std::string_view name,
                                                  std::uint32_t least) {
  const Attribute* found = owner.attribute(name);
  if (found == nullptr) return std::nullopt;
  if (found->arguments.size() == 1) return count(found->arguments[0], least);
  module_.tokens.fail(owner.name_at,
                      fmt::format("@{} has {} arguments", name, found->arguments.size()),
                      "give it one");
}

const Constant& Constants::value_of(const Declaration& declaration) {
  if (const auto found = known_.find(&declaration); found != known_.end()) return found->second;
  // An override with no value is refused before any size is needed. Until then only its type
  // counts.
  Constant value = declaration.value.empty() ? Constant{{.value = 1}} : evaluate(declaration.value);
  std::optional<NumberType> type = scalar_type(declaration.type);
  if (!type && declaration.kind == Kind::overridable) type = concrete(value[0].type);
  if (type) {
    value = {convert(value[0], *type)};
    if (!value[0].fits()) {
      module_.tokens.fail(declaration.name_at,
                          fmt::format("the value of '{}' is out of the range of {}",
                                      declaration.name, name_of(*type)),
                          "correct the value or the type");
    }
  }
  return known_[&declaration] = std::move(value);
}

std::optional<NumberType> Constants::scalar_type(Span type) const {
  return number_type_named(module_.tokens.text_of(module_.unaliased(type)));
}

std::optional<NumberType> Constants::type_of(const Declaration& declaration) {
  if (!declaration.type.empty()) return scalar_type(declaration.type);
  try {
    const Constant& value = value_of(declaration);
    if (value.size() == 1) return value[0].type;
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;  // naga evaluates more than we do, and reports what it cannot
  }
}

}  // namespace isotach::user::wgsl
