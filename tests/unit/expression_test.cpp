#include "expr/expression.hpp"

#include <initializer_list>
#include <string>
#include <utility>

#include <gtest/gtest.h>

#include "base/json.hpp"
#include "support/errors.hpp"

#include <nlohmann/json.hpp>

namespace isotach::expr {
namespace {

using Cases = std::initializer_list<std::pair<std::string, std::string_view>>;

Value evaluate(std::string_view text) {
  return Expression(text).evaluate(
      {{"x", parse_word("6")}, {"zero", parse_word("0")}, {"mode", parse_word("fast")}});
}

/// The right side is what Python gives, as JSON, which tells 1 from 1.0 and from true.
void expect_values(Cases cases) {
  for (const auto& [text, expected] : cases)
    EXPECT_EQ(to_json(evaluate(text)).dump(), expected) << text;
}

void expect_errors(Cases cases) {
  for (const auto& row : cases)
    EXPECT_TRUE(
        test::fails_with([&] { evaluate(row.first); }, ErrorKind::invalid_argument, {row.second}))
        << row.first.substr(0, 100);
}

std::string repeat(std::string_view text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

TEST(Expression, DividesAsPythonDoes) {
  expect_values({{"7 / 2", "3.5"},
                 {"6 / 2", "3.0"},
                 {"-7 // 2", "-4"},
                 {"7 // -2", "-4"},
                 {"-7 % 3", "2"},
                 {"7 % -3", "-2"},
                 {"-7.5 % 2", "0.5"},
                 {"1 // 0.1", "9.0"},
                 {"(-2**62 * 2) % -1", "0"}});
}

TEST(Expression, BindsAsPythonDoes) {
  expect_values({{"-2**2", "-4"},
                 {"2**3**2", "512"},
                 {"2**-1", "0.5"},
                 {"10 - 3 - 2", "5"},
                 {"1 << 2 + 1", "8"},
                 {"6 & 3 == 2", "true"},
                 {"1 | 6 ^ 3 & 2", "5"},
                 {"not 1 == 2", "true"},
                 {"~x >> 1", "-4"},
                 {"1 if zero else 2 if x else 3", "2"},
                 {"[2, 3][1]**2", "9"}});
}

TEST(Expression, ReadsLiterals) {
  expect_values({{"0x1e+1", "31"},
                 {"0b101 + 0o17", "20"},
                 {"1_000", "1000"},
                 {"1e+3", "1000.0"},
                 {".5 + 2.", "2.5"},
                 {R"('it\'s' + "")", R"("it's")"},
                 {"True + True", "2"},
                 {"True & False", "false"},
                 {"(1,)", "[1]"},
                 {"1, 2", "[1,2]"},
                 {"[1, 2,]", "[1,2]"},
                 {" 1 +\r\n2 ", "3"}});
}

TEST(Expression, Compares) {
  expect_values({{"1 < x <= 6 != 7", "true"},
                 {"3 > 2 > 2", "false"},
                 {"1 == 1.0 == True", "true"},
                 {"2**53 + 1 > 2.0**53", "true"},
                 {"mode == 'fast'", "true"},
                 {"1 == '1'", "false"},
                 {"x in (2, 6.0)", "true"},
                 {"x not in range(6)", "true"},
                 {"'as' in mode", "true"},
                 {"[1, 2] < [1, 2, 0] < [2]", "true"},
                 {"[1] == (1,)", "false"}});
}

TEST(Expression, StopsOnceTheAnswerIsKnown) {
  expect_values({{"zero and 1 / zero", "0"},
                 {"x or 1 / zero", "6"},
                 {"'' or [] or mode", R"("fast")"},
                 {"2 < 1 < 1 / zero", "false"},
                 {"1 / zero if zero else 5", "5"}});
}

TEST(Expression, BuildsLists) {
  expect_values({{"[1, 2] + list(range(32, 96+1, 32))", "[1,2,32,64,96]"},
                 {"range(5, 0, -2)", "[5,3,1]"},
                 {"2 * [x] + [0] * -1", "[6,6]"},
                 {"[] * 10**18", "[]"},
                 {"[1, 2, 3][-1]", "3"},
                 {"mode[0]", R"("f")"},
                 {"[i * j for i in range(4) if i for j in range(i) if j != 1]", "[0,0,0,6]"},
                 {"[x for x in range(x) if x > 3] + [x]", "[4,5,6]"}});
}

TEST(Expression, CallsItsFunctions) {
  expect_values({{"min(3, 1.0, 1, 2)", "1.0"},
                 {"max([1, 5, 2])", "5"},
                 {"abs(-x)", "6"},
                 {"len(mode)", "4"},
                 {"sum(i * i for i in range(4))", "14"},
                 {"int(-2.7)", "-2"},
                 {"int('12')", "12"},
                 {"float(x)", "6.0"},
                 {"[round(v) for v in (0.5, 1.5, -2.5)]", "[0,2,-2]"},
                 {"round(2.675, 2)", "2.67"},
                 {"pow(2, 10)", "1024"},
                 {"math.ceil(x / 4) + floor(-0.5)", "1"},
                 {"ceil(2**62 + 1) % 2", "1"}});
}

TEST(Expression, ListsTheNamesThatItNeeds) {
  EXPECT_EQ(Expression("[i + a for i in range(min(b, j)) for j in [i]] + [c]").names(),
            (std::set<std::string>{"a", "b", "c", "j"}));
}

TEST(Expression, FailsWherePythonRaises) {
  expect_errors({{"x // zero", "in `x // zero` with x=6, zero=0: division by zero"},
                 {"1 % 0.0", "division by zero"},
                 {"0 ** -1", "division by zero"},
                 {"(-8) ** 0.5", "complex"},
                 {"1 << -1", "negative"},
                 {"y + 1", "`y` has no value"},
                 {"[1][1]", "index 1"},
                 {"x[0]", "int has no elements"},
                 {"mode < 1", "str and int"},
                 {"[1] + (2,)", "list and tuple"},
                 {"[1] + range(2)", "list and range"},
                 {"1.0 & 1", "float and int"},
                 {"-mode", "str"},
                 {"max([])", "empty"},
                 {"range(1, 2, 0)", "zero"},
                 {"range(1.5)", "float"},
                 {"int('1.5')", "float"}});
}

TEST(Expression, FailsOnOverflow) {
  expect_values({{"2**62 - 1 + 2**62", "9223372036854775807"},
                 {"-1 << 63", "-9223372036854775808"},
                 {"(-1)**(10**18 + 1)", "-1"},
                 {"-5 >> 100", "-1"}});
  for (const char* text :
       {"2**63", "9**9**9", "2**62 + 2**62", "2**32 * 2**31", "1 << 63", "-(-1 << 63)",
        "abs(-1 << 63)", "(-1 << 63) // -1", "int(1e19)", "1e308 * 10"})
    expect_errors({{text, "overflows"}});
}

TEST(Expression, RefusesTheRestOfPythonByNameBeforeEvaluating) {
  const Cases cases{{"zero and __import__('os')", "function `__import__`"},
                    {"eval('1')", "function `eval`"},
                    {"x.__class__", "attribute `.__class__`"},
                    {"math.sqrt(4)", "function `math.sqrt`"},
                    {"math.pi", "attribute `math.pi`"},
                    {"(lambda: 1)()", "`lambda`"},
                    {"import os", "`import`"},
                    {"x is None", "`is`"},
                    {"[min][0](1)", "call of a computed"},
                    {"[1, 2][0:1]", "slice"},
                    {"{1: 2}", "dictionary"},
                    {"(y := 1)", "assignment"},
                    {"f'{x}'", "prefix `f`"},
                    {"[a for a, b in x]", "unpacking"},
                    {"x && 1", "`and`"},
                    {"pow(2, 3, 5)", "3 arguments"},
                    {"", "ends too soon"},
                    {"(1", "ends too soon"},
                    {"1 2", "`2` is out of place"},
                    {"'a", "not closed"},
                    {"010", "`010`"},
                    {"1__0", "`1__0`"},
                    {"x \xff", "0xff"},
                    {"9223372036854775808", "64 bits"}};
  for (const auto& row : cases)
    EXPECT_TRUE(test::fails_with([&] { return Expression(row.first); }, ErrorKind::invalid_argument,
                                 {row.second}))
        << row.first;
}

TEST(Expression, IsBounded) {
  expect_values({{"0" + repeat("+1", 30'000), "30000"},
                 {repeat("(", 60) + "1" + repeat(")", 60), "1"},
                 {"len(range(100000))", "100000"}});
  expect_errors({{"0" + repeat("+1", 40'000), "longer than 65536"},
                 {repeat("(", 10'000), "nested"},
                 {repeat("-", 10'000), "nested"},
                 {repeat("not ", 10'000), "nested"},
                 {repeat("2**", 10'000), "nested"},
                 {repeat("1 if x else ", 1000), "nested"},
                 {"[1" + repeat(" for i in [1]", 1000) + "]", "nested"},
                 {"range(10**18)", "100000 elements"},
                 {"[0] * 10**18", "100000 elements"},
                 {"'a' * 10**18", "100000 elements"},
                 {"[[0] * 10**4] * 10**4", "steps"},
                 {"[0 for r in [range(10**4)] for i in r for j in r if False]", "steps"}});
}

TEST(Value, IsReadFromAWordAndWrittenAsSource) {
  for (const char* word :
       {"4", "-3", "0.5", "2.0", "1e+30", "float4", "1.5f", "010", "nan", "-", ""})
    EXPECT_EQ(to_text(parse_word(word)), word);
  EXPECT_EQ(type_name(parse_word("-3")), "int");
  EXPECT_EQ(type_name(parse_word("1e3")), "float");
  EXPECT_EQ(type_name(parse_word("inf")), "str");
  EXPECT_EQ(to_text(Value{true}), "1");
}

TEST(Value, PassesThroughJson) {
  const Value value = evaluate("[1, 1.0, True, 'a', [2]]");
  EXPECT_EQ(from_json(to_json(value)), value);
  for (const char* text : {"null", "{}", "9223372036854775808"})
    EXPECT_TRUE(
        test::fails_with([&] { from_json(Json::parse(text)); }, ErrorKind::invalid_argument, {}))
        << text;
}

}  // namespace
}  // namespace isotach::expr
