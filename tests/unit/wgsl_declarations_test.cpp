#include "user/wgsl_declarations.hpp"

#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "support/errors.hpp"
#include "user/wgsl_frontend.hpp"
#include "user/wgsl_rewrite.hpp"

namespace isotach::user::wgsl {
namespace {

using test::fails_with;
using Names = std::vector<std::string>;
using Offsets = std::vector<u64>;

std::string empty_kernel() { return "\n@compute @workgroup_size(1) fn main() {}"; }

CompiledKernel compile(const std::string& text, CompileRequest request = {}) {
  request.file = "k.wgsl";
  return compile_wgsl_text(text, request, portable_target(Dialect::wgsl));
}

testing::AssertionResult is_refused(const std::string& text, ErrorKind kind,
                                    std::initializer_list<std::string_view> phrases,
                                    const CompileRequest& request = {}) {
  return fails_with([&] { compile(text, request); }, kind, phrases);
}

Names parameter_names(const CompiledKernel& kernel) {
  Names names;
  for (const KernelParameter& parameter : kernel.parameters) names.push_back(parameter.name);
  return names;
}

Names reached_by_main(const std::string& text) {
  const Declarations module = parse_declarations(text, "k.wgsl");
  Names names;
  for (const Declaration* used : module.reached_from(*module.find("main")))
    names.push_back(used->name);
  return names;
}

/// The value of the last declaration, which is a const.
double last_value(const std::string& text) {
  const Declarations module = parse_declarations(text, "k.wgsl");
  return Constants(module).evaluate(module.all.back().value).at(0).value;
}

std::string repeated(std::string_view text, int times) {
  std::string whole;
  for (int i = 0; i < times; ++i) whole += text;
  return whole;
}

TEST(WgslDeclarations, SkipsDirectivesAndCommentsOfAnyBytes) {
  const Declarations module = parse_declarations(
      "enable f16, subgroups; requires a; diagnostic(off, b);\r\n"
      "/* \xFF /* const x = 1; */ const y = 2; // */ const_assert 1 < 2;;\n"
      "// caf\xE9 /*\nconst caf\xC3\xA9 = 1;",
      "k.wgsl");
  ASSERT_EQ(module.all.size(), 1U);
  EXPECT_EQ(module.all[0].name, "caf\xC3\xA9");
  EXPECT_EQ(module.tokens.line_of(module.all[0].name_at), 4U);
  EXPECT_TRUE(module.is_enabled("f16"));
  EXPECT_EQ(module.tokens.edited({}).find_first_of("\xFF\xE9"), std::string::npos);
}

TEST(WgslDeclarations, FollowsCallsButNotLocalsOrMembers) {
  const std::string globals = "const a = 1; const b = 2; const c = 3; const d = 4;";
  EXPECT_EQ(reached_by_main(globals + "fn f(a: u32) { _ = a + b; } fn main() { f(v.c); }"),
            (Names{"b", "f", "main"}));
  EXPECT_EQ(reached_by_main(globals + "fn main() { let a = a; var<function> b = 1; b++; }"),
            (Names{"a", "main"}));
  EXPECT_EQ(
      reached_by_main(globals + "fn main() { for (var a = 0; a < 2; a++) { _ = a; } { let b = 1; }"
                                "for (var c = 0; c < 2; c++) {} _ = b + c; }"),
      (Names{"b", "c", "main"}));
}

TEST(WgslDeclarations, NamesTheLineOfASyntaxError) {
  for (const auto& [text, phrase] : std::vector<std::pair<std::string, std::string>>{
           {"const a = 1\nconst b = 2;", "expected ';'"},
           {"\nfn f() {", "never closed"},
           {"\n}", "closes nothing"},
           {"\n/* /* */", "comment never ends"},
           {"\n#define N 4", "no preprocessor"},
           {"\nconst caf\xE9 = 1;", "0xE9"},
           {"\nconst a\xED\xA0\x80 = 1;", "0xED"},
           {"const a = 1;\nfn a() {}", "already declared on line 1"},
           {"\nlet a = 1;", "expected a declaration"},
           {"\nstruct S { a }", "expected ':'"}}) {
    EXPECT_TRUE(is_refused(text, ErrorKind::compile, {"k.wgsl:2:", phrase})) << text;
  }
}

TEST(WgslDeclarations, EveryPrefixOfAModuleIsReadOrRefused) {
  const std::string text =
      "enable f16; alias T = vec2<f16>; @id(1) override n: u32 = 2u << 1;"
      "struct S { @align(16) a: array<T, n>, } @group(0) @binding(0) var<storage, read> s: S;"
      "@compute @workgroup_size(n) fn main() { for (var i = 0; i < 1; i++) { _ = s.a[i]; } }";
  EXPECT_EQ(compile(text).module.threads.x, 4U);
  for (std::size_t size = 0; size < text.size(); ++size)
    EXPECT_TRUE(is_refused(text.substr(0, size), ErrorKind::compile, {"k.wgsl"})) << size;
}

TEST(WgslDeclarations, BoundsAllThatNests) {
  const auto statement = [](const std::string& text) { return "fn f() { " + text + " }"; };
  const ErrorKind kind = ErrorKind::compile;
  EXPECT_TRUE(is_refused(repeated("(", 100000), kind, {"nest over 128"}));
  EXPECT_TRUE(is_refused(statement(repeated("1 + ", 2000)), kind, {"1024 operators"}));
  EXPECT_TRUE(is_refused(statement(repeated("if a {} else ", 2000)), kind, {"1024 operators"}));
  EXPECT_NO_THROW(compile(statement(repeated("if a { b += 1; } ", 2000)) + empty_kernel()));
  EXPECT_TRUE(is_refused("const a = b; const b = a; @compute @workgroup_size(a) fn main() {}", kind,
                         {"depends on itself"}));
  EXPECT_TRUE(
      is_refused("struct S { s: S } @group(0) @binding(0) var<storage> s: S;" + empty_kernel(),
                 kind, {"contains itself"}));
}

TEST(WgslConstants, EvaluatesAsWgslDoes) {
  for (const auto& [expression, value] :
       std::vector<std::pair<std::string, double>>{{"1 + 2 * 3 - 4", 3},
                                                   {"-7 / 2", -3},
                                                   {"-7 % 4", -3},
                                                   {"7.0 / 2", 3.5},
                                                   {"0x1Fu", 31},
                                                   {"0x1p4f", 16},
                                                   {"1e+2", 100},
                                                   {".5h", 0.5},
                                                   {"(1u << 5) >> 2", 8},
                                                   {"~0u", 4294967295},
                                                   {"u32(-1i)", 4294967295},
                                                   {"(6 & 3) | 8", 10},
                                                   {"u32(ceil(f32(n) / 4))", 3},
                                                   {"select(1, 2, n < 11 && !false)", 2},
                                                   {"clamp(n, 1, max(2, 3))", 3},
                                                   {"Count(2.9)", 2},
                                                   {"size.y * size[0]", 32},
                                                   {"(2 * size).zy.y", 8},
                                                   {"vec2u(5).y", 5},
                                                   {"array<u32, 3>(4, 5, 6)[2]", 6},
                                                   {"firstLeadingBit(n)", 3}}) {
    EXPECT_EQ(last_value("alias Count = u32; override n: Count = 10;"
                         "const size = vec3<u32>(vec2(8, 4), 1); const x = " +
                         expression + ";"),
              value)
        << expression;
  }
}

TEST(WgslConstants, RefusesWhatHasNoValue) {
  for (const std::string expression : {"1 / 0", "0u - 1u", "1 << 64", "4294967296u", "f(1)",
                                       "missing", "1 +", "1 2", "vec2(1).z"}) {
    EXPECT_TRUE(fails_with([&] { last_value("const x = " + expression + ";"); }, ErrorKind::compile,
                           {"k.wgsl:1:", expression}));
  }
}

TEST(WgslLayout, FollowsTheTableOfAlignmentsAndSizes) {
  struct Row {
    std::string type;
    u64 alignment;
    u64 bytes;
  };
  for (const Row& row : std::vector<Row>{{"f16", 2, 2},
                                         {"atomic<u32>", 4, 4},
                                         {"vec2h", 4, 4},
                                         {"vec3<f16>", 8, 6},
                                         {"vec3f", 16, 12},
                                         {"vec4<i32>", 16, 16},
                                         {"mat2x2f", 8, 16},
                                         {"mat3x2<f32>", 8, 24},
                                         {"mat2x3<f32>", 16, 32},
                                         {"mat3x3h", 8, 24},
                                         {"mat4x4f", 16, 64},
                                         {"array<vec3<f32>, 1 << 1>", 16, 32},
                                         {"array<array<f32, 3>, 2,>", 4, 24}}) {
    const Declarations module = parse_declarations("alias T = " + row.type + ";", "k.wgsl");
    Constants constants(module);
    Types types(module, constants);
    const Type& type = types.resolve(module.all[0].type);
    EXPECT_EQ(type.alignment, row.alignment) << row.type;
    EXPECT_EQ(type.bytes, row.bytes) << row.type;
  }
}

TEST(WgslLayout, PlacesEachNumberOfABlock) {
  const CompiledKernel kernel = compile(
      "struct Inner { a: f32, b: vec2f } struct Mixed { a: u32, b: f32 }"
      "struct Block { v: vec3f, n: u32, m: mat2x3f, @size(20) inner: Inner, @align(32) mixed: "
      "Mixed }"
      "@group(0) @binding(0) var<uniform> block: Block;" +
      empty_kernel());
  ASSERT_EQ(parameter_names(kernel), (Names{"v", "n", "m", "inner", "mixed"}));
  EXPECT_EQ(kernel.parameters[0].number_offsets, (Offsets{0, 4, 8}));
  EXPECT_EQ(kernel.parameters[1].number_offsets, (Offsets{12}));
  EXPECT_EQ(kernel.parameters[2].number_offsets, (Offsets{16, 20, 24, 32, 36, 40}));
  EXPECT_EQ(kernel.parameters[3].number_offsets, (Offsets{48, 56, 60}));
  EXPECT_EQ(kernel.parameters[4].type, std::nullopt);
  EXPECT_EQ(kernel.parameters[4].offset, 96U);
  EXPECT_EQ(kernel.module.slots[0].contents.size(), 128U);
}

TEST(WgslSignature, SortsBindingsAndPutsPushConstantsLast) {
  const CompiledKernel kernel = compile(
      "var<push_constant> p: f32; struct Tail { n: u32, data: array<vec4f> } const g = 2;"
      "@group(g) @binding(1) var<storage, read_write> c: array<atomic<i32>, 8>;"
      "@group(0) @binding(7) var<storage> b: Tail; @binding(3) @group(0) var<uniform> a: vec2u;" +
      empty_kernel());
  ASSERT_EQ(parameter_names(kernel), (Names{"a", "b", "c", "p"}));
  EXPECT_EQ(kernel.parameters[1].bytes, 32U);
  EXPECT_EQ(kernel.parameters[2].type, DType::i32);
  EXPECT_EQ(kernel.module.slots[1].access, Access::read);
  EXPECT_EQ(kernel.module.slots[2].access, Access::read_write);
  EXPECT_EQ(kernel.module.slots[2].set, 2U);
  EXPECT_EQ(kernel.module.slots[3].kind, Slot::Kind::push);
}

TEST(WgslSignature, CountsOnlyTheWorkgroupMemoryThatTheEntryUses) {
  const std::string text =
      "override n = 5; var<workgroup> a: array<f32, n>; var<workgroup> b: u32;"
      "var<workgroup> unused: array<f32, 100>; @compute @workgroup_size(1) fn main() { a[b] = 1; }";
  EXPECT_EQ(compile(text).module.shared_bytes, 48U);
  EXPECT_TRUE(
      is_refused(text, ErrorKind::unsupported, {"16400", "16384"}, {.defines = {{"n", "4096"}}}));
}

TEST(WgslSignature, RefusesWhatCannotBeBound) {
  const std::string uniform = "@group(0) @binding(0) var<uniform> u: ";
  EXPECT_TRUE(
      is_refused(uniform + "array<f32>;" + empty_kernel(), ErrorKind::compile, {"no size"}));
  EXPECT_TRUE(is_refused(uniform + "array<array<vec4f, 4000000000>, 4000000000>;" + empty_kernel(),
                         ErrorKind::unsupported, {"'u'", "1 MiB"}));
  EXPECT_TRUE(
      is_refused("var<storage> s: f32;" + empty_kernel(), ErrorKind::compile, {"@binding"}));
  EXPECT_TRUE(
      is_refused("enable subgroups;" + empty_kernel(), ErrorKind::unsupported, {"subgroups"}));
}

TEST(WgslDefines, KeepTheTypeAndTheLines) {
  const auto defined = [](const std::string& text, const std::string& value) {
    return apply_defines(parse_declarations(text, "k.wgsl"), {{"x", value}});
  };
  EXPECT_EQ(defined("const x = 4u;", "8"), "const x: u32 = 8;");
  EXPECT_EQ(defined("const x = 4;", "8"), "const x = 8;");
  EXPECT_EQ(defined("const x = 1.5;", "-2"), "const x = -2.0;");
  EXPECT_EQ(defined("override x: bool;", "True"), "override x: bool = true;");
  EXPECT_EQ(defined("override x = false;", "1"), "override x: bool = true;");
  EXPECT_EQ(defined("const x = vec2(1,\n2);", "vec2(3,\n4) // c"), "const x = vec2(3, 4)\n;");
  EXPECT_EQ(defined("fn f() { const x = 1; }", "2"), "fn f() { const x = 1; }");
  EXPECT_TRUE(fails_with([&] { defined("\nconst x = 1u;", "-1"); }, ErrorKind::invalid_argument,
                         {"k.wgsl:2:", "u32", "-1"}));
}

TEST(WgslDefines, FillPlaceholdersOutsideComments) {
  EXPECT_EQ(fill_placeholders("{{{ a }}}/*{{b}}*/{{}}", "k.wgsl", {{"a", "1"}}),
            "{1}         {{}}");
  const std::string text = "@compute @workgroup_size({{workgroupSize}}) fn main() {}";
  EXPECT_EQ(compile(text, {.threads = Dim3{4, 2}}).module.threads, (Dim3{4, 2, 1}));
  EXPECT_EQ(compile(text, {.defines = {{"workgroupSize", "8"}}}).module.threads.x, 8U);
  EXPECT_TRUE(is_refused(text, ErrorKind::invalid_argument, {"{{workgroupSize}}", "--threads"}));
}

}  // namespace
}  // namespace isotach::user::wgsl
