#include <array>
#include <fstream>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "base/files.hpp"
#include "base/npy.hpp"
#include "expr/expression.hpp"
#include "support/errors.hpp"
#include "tune/formats.hpp"

namespace isotach::tuning {
namespace {

using expr::parse_word;
using testing::ElementsAre;
using testing::Pair;

constexpr std::string_view sample = R"json({
  "ConfigurationSpace": {
    "TuningParameters": [
      {"Name": "x", "Type": "int", "Values": "[2**i for i in range(3)]", "Default": 2},
      {"Name": "y", "Type": "int", "Values": "[1] + list(range(2, 4+1, 2))", "Default": 1},
      {"Name": "radius", "Type": "int", "Values": "[3]", "Default": 9}],
    "Conditions": [{"Expression": "(x*y) <= 4", "Parameters": ["x", "y"]}]},
  "KernelSpecification": {
    "Language": "CUDA", "KernelName": "blur", "KernelFile": "my kernel.cu", "Stream": null,
    "LocalSize": {"X": "x", "Y": "y"}, "GlobalSize": {"X": "100 // x", "Y": "7"},
    "Arguments": [{"Name": "out", "Type": "float", "MemoryType": "Vector", "Size": 2,
                   "FillType": "Constant", "FillValue": 0.0}]}})json";

class T1 : public testing::Test {
 protected:
  T1() { write("my kernel.cu", ""); }

  std::filesystem::path at(std::string_view name) const { return folder_.path() / name; }

  std::filesystem::path write(std::string_view name, std::string_view text) const {
    std::ofstream(at(name), std::ios::binary) << text;
    return at(name);
  }

  /// The sample, with `members` merged into one of its two parts.
  KernelTask read_with(const std::string& members, const char* part = "KernelSpecification") const {
    Json document = Json::parse(sample);
    document[part].merge_patch(Json::parse("{" + members + "}"));
    return read_t1(write("t1.json", document.dump()));
  }

  testing::AssertionResult refuses(const std::string& members, std::string_view place,
                                   std::string_view reason,
                                   const char* part = "KernelSpecification") const {
    return test::fails_with([&] { read_with(members, part); }, ErrorKind::file,
                            {"t1.json", place, reason});
  }

 private:
  TemporaryFolder folder_;
};

/// With x=4 and y=2.
std::vector<std::string> counts(const std::vector<std::string>& expressions) {
  const expr::Names names{
      {"x", parse_word("4")}, {"y", parse_word("2")}, {"radius", parse_word("3")}};
  std::vector<std::string> values;
  values.reserve(expressions.size());
  for (const std::string& text : expressions)
    values.push_back(expr::to_text(expr::Expression(text).evaluate(names)));
  return values;
}

TEST_F(T1, GivesASpaceWithoutItsKernel) {
  std::filesystem::remove(at("my kernel.cu"));
  const auto file = write("t1.json", "\xEF\xBB\xBF" + std::string(sample));
  EXPECT_EQ(read_t1_space(file).combinations(), 9U);
  EXPECT_EQ(read_t1_space(file).count(), 6U);
  EXPECT_TRUE(refuses("", "KernelFile", "my kernel.cu"));
}

TEST_F(T1, GivesTheKernelAndDefaults) {
  const KernelTask task = read_with("");
  EXPECT_EQ(task.kernel.file, at("my kernel.cu"));
  EXPECT_EQ(task.kernel.entry, "blur");
  EXPECT_THAT(task.conditions, ElementsAre("(x*y) <= 4"));
  EXPECT_EQ(
      task.defaults,
      (expr::Names{{"x", parse_word("2")}, {"y", parse_word("1")}, {"radius", parse_word("3")}}));
}

TEST_F(T1, GivesGlslItsOnlyEntryPoint) {
  write("k.comp", "");
  EXPECT_EQ(read_with(R"("Language": "Vulkan", "KernelFile": "k.comp")").kernel.entry, "");
}

TEST_F(T1, TakesTheGridFromGlobalSize) {
  EXPECT_THAT(counts(read_with("").launch.threads), ElementsAre("4", "2", "1"));
  EXPECT_THAT(counts(read_with("").launch.groups), ElementsAre("25", "7", "1"));
  EXPECT_THAT(counts(read_with(R"("GlobalSizeType": "OpenCL")").launch.groups),
              ElementsAre("7", "4", "1"));
}

TEST_F(T1, PrefersProblemSize) {
  const auto groups = [&](const std::string& members) {
    return counts(read_with(members).launch.groups);
  };
  EXPECT_THAT(
      groups(R"("ProblemSize": [1000, 9], "GridDivX": ["x", "radius + 1"], "GridDivY": [])"),
      ElementsAre("63", "5", "1"));
  EXPECT_THAT(groups(R"("ProblemSize": "radius * 10")"), ElementsAre("8", "1", "1"));
  EXPECT_THAT(groups(R"("ProblemSize": [8, 8, 8], "GridDivZ": ["ProblemSize[0] // y"])"),
              ElementsAre("2", "4", "2"));
}

TEST_F(T1, SortsCompilerOptions) {
  const user::Launch launch =
      read_with(
          R"("CompilerOptions": ["-std=c++11", "-DA=b=c", "-D", "B", "-I my headers"], "SharedMemory": 512)")
          .launch;
  EXPECT_THAT(launch.compiler_flags, ElementsAre("-std=c++11"));
  EXPECT_THAT(launch.defines,
              ElementsAre(Pair("A", "b=c"), Pair("B", "1"), Pair("kernel_tuner", "1")));
  EXPECT_THAT(launch.include_folders, ElementsAre(at("my headers")));
  EXPECT_EQ(launch.shared_bytes, "512");
}

TEST_F(T1, GivesArguments) {
  const KernelTask task = read_with(R"json("ProblemSize": [10, 20], "Arguments": [
    {"Name": "a", "Type": "float", "MemoryType": "Vector", "Size": "ProblemSize[1]*max(x)", "FillType": "Random", "FillValue": 324.0},
    {"Name": "b", "Type": "half4", "MemoryType": "Vector", "Size": 5, "FillType": "Constant", "FillValue": 1.5},
    {"Name": "c", "Type": "double", "MemoryType": "Vector", "Size": 5, "AccessType": "WriteOnly"},
    {"Name": "d", "Type": "uint32", "MemoryType": "Symbol", "FillType": "BinaryRaw", "DataSource": "d.bin"},
    {"Name": "e", "Type": "int32", "MemoryType": "Scalar", "FillValue": -2000000000.0},
    {"Type": "float", "MemoryType": "Scalar", "FillValue": 0.1}])json");
  EXPECT_THAT(task.launch.arguments,
              ElementsAre("a=f32[80]:rand(0,324)", "b=f16[5,4]:fill(1.5)", "c=f64[5]:out",
                          "d=u32[1]:raw(@" + at("d.bin").string() + ")", "e=i32:-2000000000",
                          "argument_5=f32:0.1"));
}

TEST_F(T1, GivesExpectedResults) {
  const auto with_reference = [&](const std::string& members) {
    return read_with(R"("ReferenceArguments": [{"TargetName": "out", )" + members + "}]");
  };
  const auto expected = [](const KernelTask& task) {
    std::array<float, 2> values{};
    NpyReader(task.expected.at("out")).read(std::as_writable_bytes(std::span(values)));
    return values;
  };
  const KernelTask constant = with_reference(
      R"("FillType": "Constant", "FillValue": 3, "ValidationMethod": "AbsoluteDifference", "ValidationThreshold": 0.5)");
  EXPECT_THAT(expected(constant), ElementsAre(3, 3));
  EXPECT_EQ(constant.tolerance.absolute, 0.25);
  EXPECT_EQ(constant.tolerance.relative, 0.0);

  write("right.bin", std::string_view("\0\0\x80\x3f\0\0\0\x40", 8));
  const KernelTask raw = with_reference(
      R"("FillType": "BinaryRaw", "DataSource": "right.bin", "ValidationMethod": "SideBySideRelativeComparison", "ValidationThreshold": 0.5)");
  EXPECT_THAT(expected(raw), ElementsAre(1, 2));
  EXPECT_EQ(raw.tolerance.relative, 0.5);
}

TEST_F(T1, RefusesABadSpace) {
  const auto refuses_values = [&](const std::string& values, std::string_view reason) {
    return refuses(
        R"("TuningParameters": [{"Name": "x", "Type": "int", "Values": ")" + values + "\"}]",
        "TuningParameters[0].Values", reason, "ConfigurationSpace");
  };
  EXPECT_TRUE(refuses_values("__import__('os').getpid()", "`__import__`"));
  EXPECT_TRUE(refuses_values("range(10**12)", "100000"));
  EXPECT_TRUE(refuses_values("[]", "no list"));
  EXPECT_TRUE(refuses_values("[1, 2.5]", "2.5"));
  EXPECT_TRUE(refuses(R"("Conditions": [{"Expression": "z > 1"}])", "Conditions[0]", "`z`",
                      "ConfigurationSpace"));
  EXPECT_TRUE(test::fails_with([&] { read_t1(write("t1.json", "[]")); }, ErrorKind::file,
                               {"t1.json", "object"}));
}

TEST_F(T1, RefusesByNameWhatItCannotRun) {
  const auto argument = [](const std::string& members) {
    return R"("Arguments": [{"Type": "int32", )" + members + "}]";
  };
  EXPECT_TRUE(refuses(R"("Language": "Fortran")", "Language", "'Fortran'"));
  EXPECT_TRUE(refuses(R"("Language": "OpenCL")", "KernelFile", ".cl"));
  EXPECT_TRUE(refuses(R"("Language": "Vulkan")", "KernelFile", ".comp"));
  EXPECT_TRUE(refuses(R"("LocalSize": null)", "KernelSpecification", "LocalSize is missing"));
  EXPECT_TRUE(refuses(R"("KernelName": 3)", "KernelName", "not a string"));
  EXPECT_TRUE(refuses(R"("Arguments": [{"Type": "int64"}])", "Arguments[0].Type", "'int64'"));
  EXPECT_TRUE(refuses(argument(R"("MemoryType": "Local")"), "MemoryType", "'Local'"));
  EXPECT_TRUE(refuses(argument(R"("MemoryType": "Scalar", "FillValue": 0.5)"), "FillValue", "i32"));
  EXPECT_TRUE(refuses(argument(R"("MemoryType": "Vector", "Size": "x * 2")"), "Size", "max(NAME)"));
  EXPECT_TRUE(refuses(argument(R"("MemoryType": "Vector", "Size": 1, "FillType": "Script")"),
                      "FillType", "'Script'"));
  EXPECT_TRUE(refuses(R"("ReferenceArguments": [{"TargetName": "in"}])", "TargetName", "'in'"));
  EXPECT_TRUE(refuses(
      R"("ReferenceArguments": [{"TargetName": "out", "FillType": "BinaryRaw", "DataSource": "my kernel.cu"}])",
      "ReferenceArguments[0]", "has 0 bytes"));
}

TEST(T4, HoldsEveryEvaluationInMilliseconds) {
  const Outcome outcome{
      .parameters = {{"x", {parse_word("1"), parse_word("wide")}}},
      .evaluations = {{.point = {1},
                       .samples = {0.5, 0.25, 1},
                       .compile_seconds = 2,
                       .verify_seconds = 0.125,
                       .unix_time = 951'827'696.5},
                      {.point = {0}, .verdict = Verdict::timeout, .note = "too slow"}}};
  const Json document = to_t4(outcome);
  EXPECT_EQ(document["schema_version"], "1.0.0");
  EXPECT_EQ(document["results"][0], Json::parse(R"({
    "timestamp": "2000-02-29T12:34:56.500000+00:00", "configuration": {"x": "wide"},
    "times": {"compilation_time": 2000, "compilation": 2000, "validation": 125, "runtimes": [500, 250, 1000]},
    "invalidity": "correct", "correctness": 1,
    "measurements": [{"name": "time", "value": 500, "unit": "ms"}], "objectives": ["time"]})"));
  const Json& rejected = document["results"][1];
  EXPECT_EQ(rejected["invalidity"], "timeout");
  EXPECT_EQ(rejected["correctness"], 0);
  EXPECT_EQ(rejected["note"], "too slow");
}

}  // namespace
}  // namespace isotach::tuning
