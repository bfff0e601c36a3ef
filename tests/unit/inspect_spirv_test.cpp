#include "explain/inspect_spirv.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "backends/vulkan/backend.hpp"
#include "kernels/choose.hpp"
#include "support/errors.hpp"
#include "support/skips.hpp"

namespace isotach::explain {
namespace {

using testing::_;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr std::string_view declarations = R"(#version 450
layout(local_size_x = 64) in;
struct Point { float x, y, z, w; };
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer V { vec4 v[]; };
layout(binding = 2) readonly buffer P { Point p[]; };
layout(binding = 3) buffer C { float c[]; };
layout(push_constant) uniform Sizes { uint n; uint start; };
shared float tile[1024];
)";

SpirvKernel compiled(const std::string& text) {
  return spirv_of({.name = "kernel", .entry = "main", .text = text});
}

/// `body` starts on line 12, with the thread in `i` and the result in `sum`.
SpirvKernel kernel_with(std::string_view body, std::string_view functions = "") {
  return compiled(fmt::format(
      "{}{}\nvoid main() {{ uint i = gl_GlobalInvocationID.x; float sum = 0;\n{}\nc[i] = sum; }}\n",
      declarations, functions, body));
}

Inspection inspect(std::string_view body, std::string_view functions = "") {
  return inspect_spirv(kernel_with(body, functions), "");
}

auto is_cause(const char* name, const std::string& phrase) {
  return FieldsAre(name, HasSubstr(phrase), testing::Eq(std::nullopt), _);
}

std::optional<std::string> fault_in(const Spirv& words) {
  return vulkan::check_spirv(words, vulkan::BlockLayout::standard);
}

class SpirvTools : public testing::Test {
 protected:
  void SetUp() override {
    try {
      vulkan::optimise(compiled("#version 450\nvoid main() {}\n").words);
    } catch (const Error& error) {
      SKIP_FOR_WANT_OF_SOFTWARE(error.what());
    }
  }
};

using SpirvAssembly = SpirvTools;
using InspectSpirv = SpirvTools;

TEST_F(SpirvAssembly, KeepsAModuleAsItWas) {
  Assembly first(kernel_with("sum = a[i] * 1.0e-40 + 0.1 * p[n].y;").words);
  const auto name = std::ranges::find(first.statements, "OpName", &Statement::op);
  name->operands[1] = "\"a \\\"b\\\" = c\n; d\\\\\"";
  const Spirv words = first.assemble();
  const Assembly second(words);
  EXPECT_EQ(fault_in(words), std::nullopt);
  EXPECT_EQ(second.statements.size(), first.statements.size());
  EXPECT_THAT(second.statements,
              Contains(FieldsAre("", "OpName", ElementsAre(_, name->operands[1]))));
  EXPECT_EQ(second.assemble(), words);
}

TEST_F(SpirvAssembly, AddsATallyInEveryVersion) {
  for (const std::uint32_t version : {0x10000U, 0x10300U, 0x10500U}) {
    Assembly assembly(vulkan::assemble(R"(OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %main = OpFunction %void None %signature
        %start = OpLabel
        OpReturn
        OpFunctionEnd)",
                                       version));
    const std::vector<std::string> tally = assembly.add_tally(2, 0, 3);
    const std::string word = assembly.declare("OpTypeInt 32 0");
    const std::string one = assembly.declare(fmt::format("OpConstant {} 1", word));
    assembly.insert(assembly.statements.size() - 2,
                    fmt::format("%last = OpAccessChain {}\nOpStore %last {}", tally.at(2), one));
    const Spirv words = assembly.assemble();
    EXPECT_EQ(words[1], version);
    EXPECT_EQ(fault_in(words), std::nullopt) << version;
    EXPECT_THAT(inspect_spirv({words}, "").accesses, ElementsAre(FieldsAre("global", true, 4, 1)));
  }
}

TEST_F(InspectSpirv, ReadsResourcesAndWidths) {
  const Inspection found =
      inspect("tile[i] = fma(v[i].x, dot(v[n], v[i]), a[i]); barrier(); sum = sqrt(tile[n]);");
  EXPECT_EQ(found.entry, "main");
  EXPECT_THAT(found.compiler, HasSubstr("SPIR-V 1.3"));
  EXPECT_EQ(found.threads, (Dim3{64, 1, 1}));
  EXPECT_THAT(found.resources,
              FieldsAre(std::nullopt, 4096, std::nullopt, std::nullopt, 6, testing::_));
  EXPECT_THAT(found.accesses,
              ElementsAre(FieldsAre("global", false, 4, 2), FieldsAre("global", false, 16, 2),
                          FieldsAre("global", true, 4, 1), FieldsAre("shared", false, 4, 1),
                          FieldsAre("shared", true, 4, 1)));
  EXPECT_THAT(found.mixes.at(0).kinds,
              AllOf(Contains(FieldsAre("fma", 2)), Contains(FieldsAre("special", 1)),
                    Contains(FieldsAre("barrier", 1)), Contains(FieldsAre("store", 2)),
                    Not(Contains(FieldsAre("other", _)))));
  EXPECT_THAT(found.listings, ElementsAre(FieldsAre("spirv", HasSubstr("%tile = OpVariable"))));
  EXPECT_THAT(found.caveats, ElementsAre(HasSubstr("only a Vulkan driver knows")));
}

TEST_F(InspectSpirv, ListsTheLoopsThatTheEntryReaches) {
  const Inspection found = inspect("for (uint k = 0; k < n; ++k) sum += a[k];  // unused()",
                                   "void unused() { while (c[0] < 1) tile[0] = sin(c[1]); }");
  EXPECT_THAT(found.loops, ElementsAre(FieldsAre("kernel.comp", 12, "for (uint k = 0; k < n; ++k)",
                                                 Unrolling::unknown)));
  EXPECT_THAT(found.caveats, Contains(HasSubstr("unrolls")));
  EXPECT_THAT(found.mixes.at(0).kinds, Not(Contains(FieldsAre("special", _))));
  EXPECT_EQ(found.resources.shared_bytes, 0);
}

TEST_F(InspectSpirv, CallsALoopUnrolledOnlyIfItIsGone) {
  SpirvKernel kernel = kernel_with("[[unroll]] for (uint k = 0; k < 3; ++k) sum += a[i + k];",
                                   "#extension GL_EXT_control_flow_attributes : require");
  EXPECT_THAT(inspect_spirv({kernel.words}, "").loops,
              ElementsAre(FieldsAre("", 0, _, Unrolling::unknown)));
  kernel.words = vulkan::optimise(kernel.words);
  EXPECT_THAT(inspect_spirv(kernel, "").loops, ElementsAre(FieldsAre(_, 12, _, Unrolling::full)));
  EXPECT_THAT(inspect("#if 0\nfor (;;) {}\n#endif").loops, IsEmpty());
}

TEST_F(InspectSpirv, FindsArraysThatMustLiveInMemory) {
  for (const auto& [use, reason] : std::vector<std::pair<std::string, std::string>>{
           {"bins[uint(a[i])] += 1;", "loaded data"},
           {"bins[i % 32] += 1;", "the thread's id"},
           {"bins[start] += 1;", "an argument"},
           {"for (uint k = 0; k < n; ++k) bins[k] += 1;", "the counter of a loop"},
           {"uint at = 0; for (uint k = 0; k < 32; ++k) if (a[k] > 0) bins[at++] = a[k];",
            "loaded data"}}) {
    const Inspection found = inspect(
        "sum = count(i);",
        fmt::format(
            "float count(uint i) {{ float bins[32]; for (int k = 0; k < 32; ++k) bins[k] = 0; "
            "{} return bins[3]; }}",
            use));
    EXPECT_THAT(found.local_arrays, ElementsAre(FieldsAre("bins", 128))) << use;
    EXPECT_THAT(
        found.causes,
        ElementsAre(is_cause("local-memory",
                             "'bins' (128 bytes a thread) has an index that depends on " + reason)))
        << use;
  }
}

TEST_F(InspectSpirv, ListsArraysThatRegistersCanHoldWithoutBlamingThem) {
  for (const char* body : {
           "float x[4]; for (int k = 0; k < 4; ++k) x[k] = a[i + k]; sum = x[i % 4];",
           "float x[32]; for (int k = 0; k < 32 && k < n; ++k) x[k] = a[i + k]; sum = x[5];",
           "float x[32]; for (int k = 0; k < 32; ++k) { if (a[i + k] < 0) return; x[k] = k; } sum "
           "= x[5];",
           "float x[32]; for (int k = 0; k < 32; ++k) x[k] = a[i + k];"
           "for (int s = 16; s > 0; s /= 2) for (int k = 0; k < s; ++k) x[k] += x[k + s]; sum = "
           "x[0];",
           "float x[32]; for (int k = 0; k < 32 && sin(c[i]++) < n; ++k) x[k] = k; sum = x[5];",
           "vec4 x[8]; for (int k = 0; k < 8; ++k) x[k] = v[i + k]; sum = x[2][i % 4];",
           "const float x[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 8, 7, 6, 5, 4, 3, 2}; sum = x[i % 16];",
       }) {
    const Inspection found = inspect(body);
    EXPECT_EQ(found.local_arrays.size(), 1) << body;
    EXPECT_THAT(found.causes, IsEmpty()) << body;
  }
}

TEST_F(InspectSpirv, FindsScalarLoadsWhereAVectorWouldDo) {
  for (const char* body : {
           "sum = a[4 * i] + a[4 * i + 1] + a[4 * i + 2] + a[4 * i + 3];",
           "uint j = i << 2; sum = a[j] + a[j | 1]; if (n > 0) c[0] = 1; sum += a[j | 2] + a[j | "
           "3];",
           "for (int k = 0; k < 4; ++k) sum += a[start + 4 * int(i) + k];",
           "for (uint k = 8 * i; k <= 8 * i + 7; ++k) sum += a[k];",
           "for (uint j = 4 * i; j < n; j += 4 * start) for (int k = 3; k >= 0; --k) sum += a[j + "
           "k];",
           "uint k = 0; do sum += a[4 * i + k]; while (++k < 4);",
           // Tint's signed counter, and the clamp that it and naga add.
           "for (int k = 0; k < 4; k = int(uint(k) + 1)) sum += a[4 * i + k];",
           "for (uint k = 0; k < 4; ++k) sum += a[min(4 * i + k, uint(a.length()) - 1)];",
       }) {
    EXPECT_THAT(
        inspect(body).causes,
        ElementsAre(is_cause("scalar-loads",
                             "4 adjacent scalars of 'a' one by one: declare its elements as vec4")))
        << body;
  }
  EXPECT_THAT(inspect("sum = a[2 * i] * a[2 * i + 1];").causes,
              ElementsAre(is_cause("scalar-loads", "as vec2")));
  for (const char* body :
       {"sum = p[i].x + p[i].y + p[i].z + p[i].w;", "Point q = p[i]; sum = q.x + q.y + q.z + q.w;"})
    EXPECT_THAT(inspect(body).causes,
                ElementsAre(is_cause("scalar-loads", "4 adjacent scalars of 'p'")))
        << body;
}

TEST_F(InspectSpirv, BlamesNoLoadsThatAVectorCannotReplace) {
  for (const char* body : {
           "sum = a[i] + c[i];",
           "sum = v[i].x + v[i].y + v[i].z + v[i].w + v[2 * i].x + v[2 * i + 1].x;",
           "sum = a[i - 1] + a[i] + a[i + 1] + a[i + 2] + a[i + 3];",
           "for (int k = 0; k < 8; ++k) sum += a[i + k] * a[k];",
           "sum = a[3 * i] + a[3 * i + 1] + a[3 * i + 2];",
           "sum = a[4 * i + 1] + a[4 * i + 2];",
           "if (n > 0) sum = sin(a[2 * i]); else c[1] = a[2 * i + 1];",
           "for (int k = 0; k < 4; ++k) sum += a[i * n + k];",
           "for (uint k = 0; k < n; ++k) sum += a[4 * i + k];",
           "for (int k = 0; k < 4; ++k) sum += a[gl_WorkGroupID.x * 256 + k * 64 + i];",
       }) {
    EXPECT_THAT(inspect(body).causes, IsEmpty()) << body;
  }
}

TEST_F(InspectSpirv, BlamesNothingInTheTextbookGemm) {
  const Inspection found = inspect(R"(
      float sums[64], left[8], right[8];
      uint t = gl_LocalInvocationID.x, row = t / 8 * 8, column = t % 8 * 8;
      for (uint j = 0; j < 64; ++j) sums[j] = 0;
      for (uint s = 0; s < n; s += 8) {
        for (uint e = t; e < 512; e += 64) {
          tile[e] = a[(gl_WorkGroupID.y * 64 + e / 8) * 4096 + s + e % 8];
          tile[512 + e] = a[(s + e / 64) * 4096 + gl_WorkGroupID.x * 64 + e % 64];
        }
        barrier();
        for (uint k = 0; k < 8; ++k) {
          for (uint j = 0; j < 8; ++j) left[j] = tile[(row + j) * 8 + k];
          for (uint j = 0; j < 8; ++j) right[j] = tile[512 + k * 64 + column + j];
          for (uint j = 0; j < 64; ++j) sums[j] += left[j / 8] * right[j % 8];
        }
        barrier();
      }
      for (uint j = 0; j < 64; ++j) c[(row + j / 8) * 4096 + column + j % 8] = sums[j];)");
  EXPECT_THAT(found.local_arrays,
              ElementsAre(FieldsAre("sums", 256), FieldsAre("left", 32), FieldsAre("right", 32)));
  EXPECT_THAT(found.causes, IsEmpty());
}

TEST_F(InspectSpirv, BlamesNothingInOurOwnKernels) {
  const auto check = [](const auto& problem) {
    const Target target = portable_target(Dialect::glsl);
    for (const Step& step :
         kernels::choose_untuned(target, problem, {}).build(target, problem).steps) {
      const Source& source = *std::get<std::shared_ptr<const Source>>(step.work);
      const Inspection found = inspect_spirv(spirv_of(source), "");
      EXPECT_THAT(found.causes, IsEmpty()) << source.name;
      EXPECT_THAT(found.local_arrays, IsEmpty()) << source.name;
      EXPECT_EQ(found.threads, source.threads) << source.name;
      EXPECT_EQ(found.resources.parameters, source.parameters.size()) << source.name;
    }
  };
  check(packed_problem(DType::f32, {.m = 1024, .n = 1024, .k = 1024}));
  check(packed_problem(DType::f32,
                       {.m = 256, .n = 256, .k = 256, .transpose_a = true, .transpose_b = true}));
  for (const StreamOp op : {StreamOp::triad, StreamOp::dot})
    check(StreamProblem{DType::f32, op, mib});
}

// As naga does, this drops every name. Only the order of the declarations ties the two together.
TEST_F(InspectSpirv, TakesNamesFromWgsl) {
  Assembly assembly(
      kernel_with("float x[2], y[32]; for (int k = 0; k < 2; ++k) x[k] = a[2 * i + k];"
                  "y[i] = x[0]; sum = y[n];")
          .words);
  std::erase_if(assembly.statements, [](const Statement& s) { return s.op.ends_with("Name"); });
  const Inspection found = inspect_spirv({assembly.assemble(), "entry", "kernel.wgsl", R"(
      @group(0) @binding(0) var<storage> idle: array<f32>;
      @group(0) @binding(1) var<storage, read> input: array<f32>;
      @group(0) @binding(2) var<storage, read_write> output: array<f32>;
      fn other() { var decoy: array<f32, 32>; decoy[0] = idle[0]; }
      @compute @workgroup_size(64) fn entry(@builtin(global_invocation_id) id: vec3u) {
        var large = array<f32, 32u>(); /* var comment: array<f32, 2>; */
        var pair: array<f32, 2>;
        output[id.x] = input[id.x];
      })"},
                                         "");
  EXPECT_EQ(found.entry, "entry");
  EXPECT_THAT(found.local_arrays, ElementsAre(FieldsAre("pair", 8), FieldsAre("large", 128)));
  EXPECT_THAT(found.causes,
              ElementsAre(is_cause("local-memory", "var<workgroup>"),
                          is_cause("scalar-loads",
                                   "'input' one by one: declare its elements as vec2<f32>")));
}

TEST_F(InspectSpirv, RefusesADamagedModule) {
  SpirvKernel kernel = kernel_with("");
  kernel.words.resize(kernel.words.size() / 2);
  EXPECT_TRUE(test::fails_with([&] { inspect_spirv(kernel, ""); }, ErrorKind::file,
                               {"kernel.comp", "cut off"}));
}

TEST_F(InspectSpirv, AsksEachDriverForRegisters) {
  std::vector<Adapter> adapters;
  try {
    adapters = vulkan::adapters();
  } catch (const Error& error) {
    SKIP_FOR_WANT_OF_SOFTWARE(error.what());
  }
  const SpirvKernel kernel = kernel_with("sum = a[i];");
  for (const Adapter& adapter : adapters) {
    const Inspection found = inspect_spirv(kernel, adapter.info.uuid);
    if (found.resources.registers || adapter.info.driver.starts_with("NVIDIA")) {
      EXPECT_THAT(found.resources.registers,
                  testing::Optional(AllOf(testing::Gt(0U), testing::Le(64U))));
      EXPECT_THAT(found.caveats, IsEmpty());
    } else {
      EXPECT_THAT(found.caveats, ElementsAre(HasSubstr("does not reveal registers")));
    }
  }
  const Inspection found = inspect_spirv(kernel, "no-such-gpu");
  EXPECT_THAT(found.notes, ElementsAre(HasSubstr("no-such-gpu")));
  EXPECT_THAT(found.accesses, Not(IsEmpty()));
}

TEST(DriverStatistics, AreTakenOnlyWhereTheyCanBeTrusted) {
  const auto resources_of = [](const vulkan::Statistics& statistics) {
    Resources resources;
    add_statistics(statistics, resources);
    return std::tuple(resources.registers, resources.spill_bytes, resources.local_bytes);
  };
  constexpr std::nullopt_t unknown = std::nullopt;
  EXPECT_THAT(
      resources_of({"NVIDIA", 32, {{"Register Count", 40}, {"Local Memory Size", 64 * gib}}}),
      FieldsAre(40, unknown, unknown));
  EXPECT_THAT(resources_of(
                  {"radv",
                   64,
                   {{"SGPRs", 128}, {"VGPRs", 256}, {"Spilled VGPRs", 3}, {"Scratch size", 1024}}}),
              FieldsAre(256, 12, 16));
  EXPECT_THAT(resources_of({"AMD", 0, {{"numUsedVgprs", 24}}}), FieldsAre(24, unknown, unknown));
  EXPECT_THAT(resources_of({"Intel", 16, {{"Spill Count", 0}, {"Scratch Memory Size", 0}}}),
              FieldsAre(unknown, 0, 0));
  EXPECT_THAT(resources_of({"Intel", 0, {{"Spill Count", 9}, {"Scratch Memory Size", 1024}}}),
              FieldsAre(unknown, unknown, unknown));
}

}  // namespace
}  // namespace isotach::explain
