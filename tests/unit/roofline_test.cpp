#include "explain/roofline.hpp"

#include <array>
#include <cmath>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "backends/cuda/nvrtc.hpp"
#include "backends/registry.hpp"
#include "base/process.hpp"
#include "explain/flops.hpp"
#include "explain/tap.hpp"
#include "explain/wgsl_experiments.hpp"
#include "support/errors.hpp"
#include "support/skips.hpp"
#include "user/cuda_toolkit.hpp"

namespace isotach::explain {
namespace {

using testing::Contains;
using testing::HasSubstr;

constexpr u64 n = 256;  // threads in all, in groups of 64, and elements in each array

/// A kernel's body in each language, which sees a, b, out, its index i, and twice(x) = x + x.
struct Case {
  std::string_view what;
  u64 flops;
  std::string_view c;  ///< CUDA and GLSL.
  std::string_view wgsl;
};

constexpr std::array<Case, 6> cases{{
    {"triad", 2 * n, "out_[i] = a[i] + 3.0f * b[i];", "out_[i] = a[i] + 3.0 * b[i];"},
    {"a 16x16x16 product", u64{2} * 16 * 16 * 16,
     "float s = 0.0f; for (int k = 0; k < size; ++k) s += a[i / 16 * 16 + k] * b[k * 16 + i % 16];"
     "out_[i] = s;",
     "var s = 0.0; for (var k = 0u; k < size; k++) { s += a[i / 16 * 16 + k] * b[k * 16 + i % 16]; "
     "}"
     "out_[i] = s;"},
    {"a branch that half take", n / 2 * 3,
     "if (i % 2 == 0) out_[i] = a[i] * b[i] + a[0] * 3.0f; else out_[i] = b[1];",
     "if (i % 2 == 0) { out_[i] = a[i] * b[i] + a[0] * 3.0; } else { out_[i] = b[1]; }"},
    {"calls", 3 * n, "out_[i] = twice(a[i]) - twice(b[i]);",
     "out_[i] = twice(a[i]) - twice(b[i]);"},
    {"an early return", n + 2 * u64{10},
     "out_[i] = a[i] / b[i]; if (i >= 10) return; out_[i] = fma(out_[i], a[0], b[0]);",
     "out_[i] = a[i] / b[i]; if (i >= 10) { return; } out_[i] = fma(out_[i], a[0], b[0]);"},
    {"no arithmetic", 0, "out_[i] = a[i ^ 1];", "out_[i] = a[i ^ 1];"},
}};

std::string as_cuda(std::string_view body) {
  return fmt::format(R"(
__device__ __noinline__ float twice(float x) {{ return x + x; }}
extern "C" __global__ void k(const float* a, const float* b, float* out_, int size) {{
  const int i = blockIdx.x * 64 + threadIdx.x;
  {}
}})",
                     body);
}

std::string as_glsl(std::string_view body) {
  return fmt::format(R"(#version 450
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer A {{ float a[]; }};
layout(binding = 1) readonly buffer B {{ float b[]; }};
layout(binding = 2) buffer Out {{ float out_[]; }};
layout(push_constant) uniform Sizes {{ int size; }};
float twice(float x) {{ return x + x; }}
void main() {{
  const int i = int(gl_GlobalInvocationID.x) + size - 16;
  {}
}})",
                     body);
}

std::string as_wgsl(std::string_view body) {
  return fmt::format(R"(
@group(0) @binding(0) var<storage> a: array<f32>;
@group(0) @binding(1) var<storage> b: array<f32>;
@group(0) @binding(2) var<storage, read_write> out_: array<f32>;
@group(0) @binding(3) var<uniform> size: u32;
fn twice(x: f32) -> f32 {{ return x + x; }}
@compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {{
  let i = id.x + size - 16;
  _ = b[0];
  {}
}})",
                     body);
}

// What no compiler is sure to write: guards of both kinds, a loop whose length differs by thread, a
// function that ends the thread, a label in a scope, and several types.
constexpr std::string_view written_ptx = R"(.version 7.0
.target sm_75
.address_size 64
.func (.param .b32 result) last(.param .b32 x, .param .b32 i);
.visible .entry other() { ret; }
.visible .entry k(.param .u64 a, .param .u64 b, .param .u64 out, .param .u32 size) {
  .reg .pred %odd, %more;
  .reg .b32 %i, %bit, %left, %h;
  .reg .f32 %x;
  .reg .f64 %d;
  .reg .u64 %a, %b, %out;
  ld.param.u64 %a, [a]; ld.param.u64 %b, [b]; ld.param.u64 %out, [out];
  ld.f32 %x, [%a]; ld.b32 %h, [%b];
  mov.u32 %i, %tid.x;
  and.b32 %bit, %i, 3;
  setp.eq.u32 %odd, %bit, 0;
  @%odd add.f32 %x, %x, %x;          // 16 threads of 64
  @!%odd fma.rn.f32 %x, %x, %x, %x;  /* 48, twice */
  mov.u32 %left, %bit;
  { again: fma.rn.f16x2 %h, %h, %h, %h;  // 2.5 times a thread, four each
    setp.ne.u32 %more, %left, 0;
    sub.u32 %left, %left, 1;
    @%more bra again; }
  sqrt.rn.f32 %x, %x;
  @%odd ret;
  cvt.f64.f32 %d, %x;
  mul.f64 %d, %d, %d;                // 48
  { .param .b32 p0; st.param.f32 [p0], %x;
    .param .b32 p1; st.param.u32 [p1], %bit;
    .param .b32 r; call (r), last, (p0, p1);
    ld.param.f32 %x, [r]; }
  add.f64 %d, %d, %d;                // 32
  setp.eq.u32 %more, %i, 64;
  @%more st.v2.b32 [%out], {%x, %h};
}
.func (.param .b32 result) last(.param .b32 x, .param .b32 i) {
  .reg .pred %ends;
  .reg .b32 %i;
  .reg .f32 %x;
  ld.param.f32 %x, [x]; ld.param.u32 %i, [i];
  mul.f32 %x, %x, %x;                // 48
  setp.eq.u32 %ends, %i, 1;
  @%ends exit;
  sub.f32 %x, %x, 0f3F800000;        // 32
  st.param.f32 [result], %x;
  ret;
}
)";

std::string lack_of(const std::string& device) {
  try {
    find_adapter(device);
    return "";
  } catch (const Error& missing) {
    return missing.what();
  }
}

class Roof : public testing::Test {
 protected:
  std::filesystem::path write(const std::string& name, std::string_view text) const {
    OutputFile file(folder_.path() / name);
    file.write(text);
    file.commit();
    return folder_.path() / name;
  }

  tuning::Task task(const std::string& device, const std::string& name, std::string_view text,
                    const std::string& out = "out") const {
    const user::Launch launch{.groups = {"4"},
                              .threads = {"64"},
                              .arguments = {"a=f32[256]:rand(1,2)", "b=f32[256]:rand(1,2)",
                                            "out=f32[256]:" + out, "size=u32:16"}};
    return {device,
            tuning::KernelTask{{write(name, text), device == "cuda" ? "k" : ""}, launch, {}}};
  }

  WorkCounts count(const std::string& device, const std::string& name,
                   std::string_view text) const {
    const Rig rig(task(device, name, text));
    if (!name.ends_with(".wgsl")) return count_work(rig, nullptr);
    WgslExperiments experiments(rig);
    return count_work(rig, &experiments);
  }

 private:
  TemporaryFolder folder_;
};

class RoofOnVulkan : public Roof {
 protected:
  void SetUp() override {
    if (const std::string lack = lack_of("vulkan"); !lack.empty()) SKIP_FOR_WANT_OF_SOFTWARE(lack);
    try {
      vulkan::assemble("OpCapability Shader", 0x10000);
    } catch (const Error& missing) {
      SKIP_FOR_WANT_OF_SOFTWARE(missing.what());
    }
  }

  WorkCounts count_glsl(std::string_view body) const {
    return count("vulkan", "k.comp", as_glsl(body));
  }
};

class RoofOnCuda : public Roof {
 protected:
  void SetUp() override {
    if (const std::string lack = lack_of("cuda"); !lack.empty()) SKIP_FOR_WANT_OF_GPU(lack);
  }
};

TEST_F(RoofOnVulkan, CountsKnownKernelsExactly) {
  for (const Case& known : cases)
    EXPECT_EQ(count_glsl(known.c)[Work::f32], known.flops) << known.what;
}

TEST_F(RoofOnVulkan, CountsVectorsAndMatricesByTheirLanes) {
  const WorkCounts counts = count_glsl(
      "vec3 v = vec3(a[i]); mat2x3 m = mat2x3(b[i]); vec2 u = v * m; v = m * u * a[0] + sqrt(v);"
      "out_[i] = dot(v, max(v, 1.0)) / float(double(a[i]) * 3.0);");
  EXPECT_EQ(counts[Work::f32], n * (2 * 5 + 3 * 3 + 3 + 3 + 5 + 1));
  EXPECT_EQ(counts[Work::f64], n);
  EXPECT_EQ(counts[Work::special], n * 3);
}

// The driver drops these products, which nothing uses, so billions of flops take no time.
TEST_F(RoofOnVulkan, CarriesPast32BitsInAThreadAndInTheTally) {
  std::string products = "m";
  for (int i = 0; i < 700; ++i) products += i % 10 == 9 ? " * m; m" : " * m";
  const WorkCounts counts =
      count_glsl(fmt::format("mat4 m = mat4(a[i]); out_[i] = 0.0;"
                             "for (int k = 0; k < (i < 3 ? 60000 : 1000); ++k) {{ {}; }}",
                             products));
  EXPECT_EQ(counts[Work::f32], u64{700} * 16 * 7 * (u64{3} * 60000 + (n - 3) * 1000));
}

TEST_F(RoofOnVulkan, MakesValidSpirvOfEveryVersion) {
  const Rig rig(task("vulkan", "k.comp", as_glsl(cases[1].c)));
  const std::string& code =
      std::get<std::shared_ptr<const Module>>(rig.unchanged().executable->plan.steps[0].work)->code;
  Spirv words(code.size() / 4);
  std::ranges::copy(code, reinterpret_cast<char*>(words.data()));
  for (const u32 version : {0x10300U, 0x10500U}) {
    Assembly assembly(words);
    assembly.version = version;
    Statement& entry = *std::ranges::find(assembly.statements, "OpEntryPoint", &Statement::op);
    for (const auto& [id, op, operands] : assembly.statements) {
      if (version > 0x10300 && op == "OpVariable" && operands[1] != "Function" &&
          operands[1] != "Input")
        entry.operands.push_back(id);
    }
    instrument_spirv(assembly, assembly.add_tally(1, 0, tally_words(1)));
    EXPECT_EQ(vulkan::check_spirv(assembly.assemble(), vulkan::BlockLayout::standard),
              std::nullopt);
  }
}

TEST_F(RoofOnVulkan, PlacesAUsersKernelAndSaysWhatIsNotCounted) {
  const Rig rig(task("vulkan", "k.comp", as_glsl("if (i < 100) out_[i] = a[i];")));
  const Roofline roofline = place_on_roofline(rig, nullptr);
  EXPECT_EQ(roofline.flops, 0);
  EXPECT_EQ(roofline.bytes, 4 * (2 * n + 100));
  EXPECT_THAT(roofline.notes, Contains(HasSubstr("no floating-point arithmetic")));
  EXPECT_THAT(roofline.notes, Contains(HasSubstr("cache")));
}

TEST_F(RoofOnVulkan, AnArrayChangedInPlaceMovesBothWays) {
  const Rig rig(task("vulkan", "k.comp", as_glsl("out_[i] += exp(a[i]) * b[i];"), "rand"));
  const Roofline roofline = place_on_roofline(rig, nullptr);
  EXPECT_EQ(roofline.flops, 2 * n);
  EXPECT_EQ(roofline.bytes, 4 * (4 * n));
  EXPECT_THAT(roofline.notes, Contains(HasSubstr("out is changed in place")));
  EXPECT_THAT(roofline.notes, Contains(HasSubstr("256 in all")));
}

TEST_F(RoofOnCuda, CountsKnownKernelsExactly) {
  for (const Case& known : cases)
    EXPECT_EQ(count("cuda", "k.cu", as_cuda(known.c))[Work::f32], known.flops) << known.what;
}

TEST_F(RoofOnCuda, CountsGuardsLoopsAndExitsInWrittenPtx) {
  const WorkCounts counts = count("cuda", "k.ptx", written_ptx);
  EXPECT_EQ(counts[Work::f32], 4 * (16 + 2 * 48 + 48 + 32));
  EXPECT_EQ(counts[Work::f64], 4 * (48 + 32));
  EXPECT_EQ(counts[Work::f16], n * 10);
  EXPECT_EQ(counts[Work::special], n);
}

// The tap must be there when a process first opens Vulkan, so this test runs itself again.
TEST_F(Roof, CountsWgslExactly) {
  if (const std::string lack = lack_of("webgpu"); !lack.empty()) SKIP_FOR_WANT_OF_SOFTWARE(lack);
  constexpr const char* is_rerun = "ISOTACH_TEST_RERUN";
  if (environment(is_rerun)) {
    for (const Case& known : cases)
      EXPECT_EQ(count("webgpu", "k.wgsl", as_wgsl(known.wgsl))[Work::f32], known.flops)
          << known.what;
    if (!lack_of("dawn").empty()) return;  // its own tests say so
    EXPECT_EQ(count("dawn", "k.wgsl", as_wgsl(cases[1].wgsl))[Work::f32], cases[1].flops);
    return;
  }
  const TapFolder tap;
  Command command{this_program(), {"--gtest_filter=Roof.CountsWgslExactly"}, tap.environment()};
  command.environment.insert(
      {{is_rerun, "1"}, {"GTEST_TOTAL_SHARDS", "1"}, {"GTEST_SHARD_INDEX", "0"}});
  const Finished finished = run_process(command);
  EXPECT_THAT(finished.output, HasSubstr("[  PASSED  ] 1 test")) << finished.errors;
}

TEST_F(Roof, TheAssemblerTakesCountingPtx) {
  const std::filesystem::path nvcc = user::CudaToolkit().nvcc.value_or("");
  if (nvcc.empty()) SKIP_FOR_WANT_OF_SOFTWARE("nvcc, which comes with ptxas");
  std::optional<cuda::Nvrtc> nvrtc;
  try {
    nvrtc.emplace(90);
  } catch (const Error& missing) {
    SKIP_FOR_WANT_OF_SOFTWARE(missing.what());
  }
  const std::string calls =
      as_cuda(R"(out_[i] = twice(a[i]) + pow(double(b[i]), 1.7); if (i == size) printf("{;");)");
  const std::vector<std::string> modules{
      std::string(written_ptx),
      ".version 7.0\n.target sm_75\n.address_size 64\n.entry k .reqntid 1024 {}",
      nvrtc->compile_unit({"k.cu", calls, {"-lineinfo"}}).ptx,
      nvrtc->compile_unit({"k.cu", calls, {"-G"}}).ptx};
  for (const std::string& ptx : modules) {
    const std::string file = write("k.ptx", instrument_ptx(ptx, "k", {1024}));
    const Finished finished =
        run_process({nvcc, {"--cubin", "-arch=sm_90", file, "-o", file + ".cubin"}, {}});
    EXPECT_EQ(finished.exit_code, 0) << finished.output << finished.errors;
  }
}

class OwnRoof : public testing::TestWithParam<std::string> {};

INSTANTIATE_TEST_SUITE_P(, OwnRoof, testing::Values("cuda", "vulkan", "webgpu"),
                         [](const auto& test) { return test.param; });

// Both ceilings are verified, so that there is a roofline at all shows that they are right.
TEST_P(OwnRoof, HasItsWorkloadAndBothCeilings) {
  if (const std::string lack = lack_of(GetParam()); !lack.empty()) {
    if (GetParam() == "cuda") SKIP_FOR_WANT_OF_GPU(lack);
    SKIP_FOR_WANT_OF_SOFTWARE(lack);
  }
  const DType type = GetParam() == "webgpu" ? DType::f32 : DType::f64;
  const Rig rig({GetParam(), tuning::StreamTask{type, StreamOp::triad, 1000}});
  const Roofline roofline = place_on_roofline(rig, nullptr);
  EXPECT_EQ(roofline.type, type);
  EXPECT_EQ(roofline.flops, 2000);
  EXPECT_EQ(roofline.bytes, 3000 * size_of(type));
  EXPECT_TRUE(std::isnormal(roofline.peak_flops) && std::isnormal(roofline.peak_bytes));
}

TEST_F(RoofOnVulkan, KnowsTheWorkOfOurGemm) {
  const Rig rig({"vulkan", tuning::GemmTask{DType::f32, {.m = 3, .n = 5, .k = 7, .batch = 2}}});
  const Roofline roofline = place_on_roofline(rig, nullptr);
  EXPECT_EQ(roofline.flops, 2 * 2 * 3 * 5 * 7);
  EXPECT_EQ(roofline.bytes, 2 * 4 * (3 * 7 + 7 * 5 + 3 * 5));
}

TEST_F(Roof, TheCpuHasNone) {
  const Rig rig({"cpu", tuning::StreamTask{DType::f32, StreamOp::copy, 8}});
  EXPECT_TRUE(test::fails_with([&] { place_on_roofline(rig, nullptr); }, ErrorKind::unsupported,
                               {"cpu", "GPU"}));
}

}  // namespace
}  // namespace isotach::explain
