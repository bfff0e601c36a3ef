// Arguments, kernels' names, launch files, and how arguments meet a signature.

#include "user/launch.hpp"

#include <algorithm>
#include <set>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "support/errors.hpp"
#include "user/bind.hpp"
#include "user/element.hpp"
#include "user/launch_geometry.hpp"
#include "user/variant.hpp"

namespace isotach::user {
namespace {

using test::fails_with;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Optional;
using Kind = KernelParameter::Kind;
using Texts = std::vector<std::string>;

constexpr ErrorKind invalid = ErrorKind::invalid_argument;

std::vector<double> numbers_in(DType type, std::span<const std::byte> bytes) {
  std::vector<double> numbers(bytes.size() / size_of(type));
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = element_at(type, bytes, i);
  return numbers;
}

std::vector<double> numbers_of(std::string_view text, std::size_t position = 0) {
  const Argument argument = parse_argument(text);
  return numbers_in(argument.type, contents_of(argument, position));
}

TEST(Argument, HoldsWhatItSays) {
  EXPECT_THAT(parse_argument("A=f32[2^3, 1Ki]:out").shape, ElementsAre(8, 1024));
  EXPECT_THAT(numbers_of("A=i32[2,2]:iota"), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(numbers_of("A=f16[2]:fill(-1.5)"), ElementsAre(-1.5, -1.5));
  EXPECT_THAT(numbers_of("A=f64[1]:zeros"), ElementsAre(0));
  EXPECT_THAT(numbers_of("n=u32:32Mi,2^10,0xFFFFFFFF,+7"),
              ElementsAre(1 << 25, 1024, 4294967295.0, 7));
  EXPECT_THAT(numbers_of("ties=bf16:257,259"), ElementsAre(256, 260));
}

TEST(Argument, NamesFilesWithoutOpeningThem) {
  EXPECT_EQ(parse_argument("B=@no such/b=[1]:@.npy").file, "no such/b=[1]:@.npy");
  EXPECT_EQ(parse_argument("B=u32[4]:raw(@no (such).bin)").file, "no (such).bin");
  EXPECT_EQ(parse_argument("s=bytes:@missing").file, "missing");
}

TEST(Argument, RandomNumbersFillTheirRangeAndDependOnPosition) {
  const std::vector<double> integers = numbers_of("A=i32[500]:rand(-2,2)");
  EXPECT_THAT(std::set(integers.begin(), integers.end()), ElementsAre(-2, -1, 0, 1));
  const auto [least, most] = std::ranges::minmax(numbers_of("A=bf16[9000]:rand(5,30)"));
  EXPECT_EQ(least, 5);
  EXPECT_EQ(most, 29.875);
  EXPECT_EQ(numbers_of("A=f32[9]:rand", 3), numbers_of("other=f32[9]:rand", 3));
  EXPECT_NE(numbers_of("A=f32[9]:rand", 3), numbers_of("A=f32[9]:rand", 4));
}

TEST(Argument, RefusesWhatItCannotMean) {
  for (const auto& bad : std::vector<std::pair<std::string, std::string>>{
           {"f32:1", "a name"},
           {"=f32:1", "a name"},
           {"n=", "a type"},
           {"n=i64:1", "unknown type"},
           {"n=u32:-1", "does not fit u32"},
           {"n=i32:1.5", "does not fit i32"},
           {"n=u32:2^32", "does not fit"},
           {"x=f32:1e39", "does not fit"},
           {"x=f16:1e-9", "does not fit"},
           {"x=f32:1,", "not a number"},
           {"A=f32[4]", "what the array holds"},
           {"A=f32[4:out", "no ']'"},
           {"A=f32[0]:out", "no elements"},
           {"A=f32[2^40,2^40]:out", "overflows"},
           {"A=f32[4]:rand(3,3)", "bounds"},
           {"A=f32[4]:rand(0,inf)", "bounds"},
           {"A=u32[4]:rand(-1,3)", "does not fit"},
           {"A=f16[70000]:iota", "does not fit"},
           {"A=@", "no file"},
           {"x=f32:" + std::string(most_listed_numbers, ','), "over 16384"}}) {
    EXPECT_TRUE(fails_with([&] { parse_argument(bad.first); }, invalid,
                           {bad.first.substr(0, 20), bad.second}));
  }
  EXPECT_TRUE(
      fails_with([] { parse_arguments(Texts{"n=u32:1", "n=f32:2"}); }, invalid, {"named n"}));
}

TEST(KernelName, SurvivesSeparatorsInItsParts) {
  const auto parts = [](std::string_view text) {
    const KernelName name = parse_kernel_name(text);
    return Texts{name.file.string(), name.entry, name.device};
  };
  EXPECT_THAT(parts("k.comp.spv"), ElementsAre("k.comp.spv", "", ""));
  EXPECT_THAT(parts("k.wgsl@webgpu:1"), ElementsAre("k.wgsl", "", "webgpu:1"));
  EXPECT_THAT(parts("me@x/a.cu:b c.cu:ns::k<std::size_t, 4>@cuda:0"),
              ElementsAre("me@x/a.cu:b c.cu", "ns::k<std::size_t, 4>", "cuda:0"));
  for (const char* bad : {"", ":", "@", "k.txt", "k.cu:", "k.cu@", "k.cuh:main"})
    EXPECT_TRUE(fails_with([&] { parse_kernel_name(bad); }, invalid, {".wgsl"})) << bad;
}

TEST(KernelName, ItsOwnDevicePrevails) {
  EXPECT_EQ(device_for({"k.spv", "", "vulkan:2"}, "cuda:0"), "vulkan:2");
  EXPECT_EQ(device_for({"k.ptx"}, "vulkan,cuda:1"), "cuda:1");
  EXPECT_TRUE(
      fails_with([] { device_for({"k.wgsl"}, "cpu"); }, invalid, {"k.wgsl", "cpu", "webgpu"}));
}

TEST(LaunchFile, RoundTrips) {
  const Launch launch{.groups = {"max(1,n)", " 2"},
                      .threads = {"a,b"},
                      .shared_bytes = "4*T",
                      .defines = {{"T", "007"}, {"E", ""}},
                      .include_folders = {"a b", "/c"},
                      .compiler_flags = {"-O3"},
                      .arguments = {"B=@b.npy", "n=u32:4"}};
  for (const Launch& sent : {launch, Launch{}})
    EXPECT_EQ(to_json(launch_from_json(to_json(sent), {"k.cu"}, "")), to_json(sent));
  const Launch received = launch_from_json(to_json(launch), {"k.cu"}, "");
  EXPECT_EQ(received.threads, launch.threads);
  EXPECT_EQ(received.compiler_flags, launch.compiler_flags);
}

TEST(LaunchFile, SectionsOverrideAndPathsFollowTheFile) {
  const Json json = Json::parse(R"json({"schema": 1, "groups": "min(1,2),3", "threads": 8,
    "defines": {"A": 1, "B": true}, "include": ["inc"],
    "args": ["B=@b.npy", "R=f32[1]:raw(@r)", "s=bytes:@/s"],
    "kernels": {"k.cu:fast": {"threads": [32, 2]}, "k.cu": {"threads": 16, "defines": {"A": 2.5}}}})json");
  const Launch fast = launch_from_json(json, {"src/k.cu", "fast"}, "dir");
  EXPECT_THAT(fast.groups, ElementsAre("min(1,2)", "3"));
  EXPECT_THAT(fast.threads, ElementsAre("32", "2"));
  EXPECT_THAT(fast.defines, ElementsAre(testing::Pair("A", "2.5"), testing::Pair("B", "1")));
  EXPECT_EQ(fast.include_folders.at(0), "dir/inc");
  EXPECT_THAT(fast.arguments, ElementsAre("B=@dir/b.npy", "R=f32[1]:raw(@dir/r)", "s=bytes:@/s"));
  EXPECT_THAT(launch_from_json(json, {"k.cu"}, "").threads, ElementsAre("16"));
  EXPECT_THAT(launch_from_json(json, {"k.wgsl"}, "").threads, ElementsAre("8"));
}

TEST(LaunchFile, RefusesWhatItDoesNotKnow) {
  for (const auto& bad : std::vector<std::pair<std::string, std::string>>{
           {"[]", "not a launch file"},
           {R"({"groups": 1})", "schema"},
           {R"({"schema": 2})", "schema is 2"},
           {R"({"schema": 1, "grid": 1})", "grid"},
           {R"({"schema": 1, "args": [1]})", "args"},
           {R"({"schema": 1, "groups": [[1]]})", "groups"},
           {R"({"schema": 1, "kernels": {"other.cu": {"block": 1}}})", "block"}}) {
    EXPECT_TRUE(fails_with([&] { launch_from_json(Json::parse(bad.first), {"k.cu"}, ""); },
                           ErrorKind::file, {bad.second}));
  }
}

Dim3 groups_of(std::string_view text) {
  const Launch launch{.groups = split_axes(text), .arguments = {"n=u32:1000"}};
  return GeometryFormulas(launch, {{"T", "64u"}, {"S", "float"}}).evaluate().groups;
}

TEST(Geometry, ReadsSizesAndNeverTruncates) {
  EXPECT_EQ(groups_of("32Mi/2^20, (n+T-1)//T, max(1,2)"), (Dim3{32, 16, 2}));
  EXPECT_TRUE(fails_with([] { groups_of("n/T"); }, invalid, {"n/T", "15.625"}));
  EXPECT_TRUE(fails_with([] { groups_of("T//n"); }, invalid, {"is 0"}));
  EXPECT_TRUE(fails_with([] { groups_of("2^32"); }, invalid, {"4294967296"}));
  EXPECT_TRUE(fails_with([] { groups_of("S"); }, invalid, {"not a number"}));
  EXPECT_TRUE(fails_with([] { groups_of("m"); }, invalid, {"uses m"}));
  EXPECT_TRUE(fails_with([] { groups_of("1,1,1,1"); }, invalid, {"4 counts"}));
}

TEST(UserKernel, ChecksEachConfigurationWithoutItsFile) {
  const UserKernel kernel({"absent.wgsl"}, {{"T", {{64}, {48}, {512}}}});
  const UserProblem problem{{.groups = {"1024/T"}, .threads = {"T"}}};
  const Target target = portable_target(Dialect::wgsl);
  EXPECT_THAT(kernel.space().at("T"), ElementsAre(0, 1, 2));
  EXPECT_EQ(kernel.check(target, problem, kernel.default_config(target, problem)), std::nullopt);
  EXPECT_THAT(kernel.check(target, problem, {{"T", 1}}), Optional(HasSubstr("not whole")));
  EXPECT_THAT(kernel.check(target, problem, {{"T", 2}}), Optional(HasSubstr("512x1x1")));
}

CompiledKernel kernel_taking(std::vector<KernelParameter> parameters) {
  CompiledKernel kernel{.parameters = std::move(parameters)};
  for (KernelParameter& parameter : kernel.parameters) {
    parameter.slot = kernel.module.slots.size();
    kernel.module.slots.push_back(
        {.kind = parameter.kind == Kind::symbol ? Slot::Kind::symbol : Slot::Kind::value,
         .name = parameter.name,
         .contents = std::vector<std::byte>(parameter.bytes)});
  }
  return kernel;
}

std::vector<int> operands_of(CompiledKernel& kernel, const Texts& arguments) {
  std::vector<int> operands;
  for (const Binding& binding : bind_arguments(kernel, parse_arguments(arguments), "k.cu"))
    operands.push_back(binding.operand);
  return operands;
}

TEST(Bind, ASymbolsArgumentIsAParameterTooOnlyIfTheCountsNeedIt) {
  const KernelParameter pointer{.type_text = "float*", .type = DType::f32};
  const KernelParameter taps{.kind = Kind::symbol, .name = "taps", .type = DType::f32, .bytes = 12};
  const KernelParameter table{.kind = Kind::symbol, .name = "table", .bytes = 4};
  const Texts arguments{"taps=f32[2]:fill(3)", "out=f32[4]:out"};

  CompiledKernel one = kernel_taking({pointer, table, taps});
  EXPECT_THAT(operands_of(one, arguments), ElementsAre(1));
  ASSERT_EQ(one.module.slots.size(), 2U)
      << "a symbol without an argument must keep its initialiser";
  EXPECT_THAT(numbers_in(DType::f32, one.module.slots.back().contents), ElementsAre(3, 3, 0));

  CompiledKernel two = kernel_taking({pointer, pointer, taps});
  EXPECT_THAT(operands_of(two, arguments), ElementsAre(0, 1));
  CompiledKernel small = kernel_taking({taps});
  EXPECT_TRUE(fails_with([&] { operands_of(small, {"taps=f32[4]:iota"}); }, invalid,
                         {"k.cu", "12 bytes", "16"}));
}

TEST(Bind, IntegersChangeTypeOnlyWithoutLoss) {
  const auto words = [](const KernelParameter& parameter, const std::string& argument) {
    CompiledKernel kernel = kernel_taking({parameter});
    operands_of(kernel, {argument});
    return numbers_in(DType::i32, kernel.module.slots.front().contents);
  };
  const KernelParameter count{.kind = Kind::value,
                              .type_text = "int",
                              .type = DType::i32,
                              .bytes = 4,
                              .number_offsets = {0}};
  const KernelParameter size{.kind = Kind::value, .type_text = "unsigned long", .bytes = 8};
  const KernelParameter stride{.kind = Kind::value, .type_text = "long long", .bytes = 8};
  const KernelParameter record{.kind = Kind::value, .type_text = "Options", .bytes = 8};
  EXPECT_THAT(words(count, "n=u32:5"), ElementsAre(5));
  EXPECT_THAT(words(size, "n=u32:5"), ElementsAre(5, 0));
  EXPECT_THAT(words(stride, "n=i32:-5"), ElementsAre(-5, -1));
  EXPECT_THAT(words(record, "n=i32:1,2"), ElementsAre(1, 2));
  EXPECT_TRUE(fails_with([&] { words(count, "n=u32:2^31"); }, invalid, {"takes i32"}));
  EXPECT_TRUE(fails_with([&] { words(size, "n=i32:-1"); }, invalid, {"cannot hold -1"}));
  EXPECT_TRUE(fails_with([&] { words(size, "n=f64:1"); }, invalid, {"unsigned long"}));
  EXPECT_TRUE(fails_with([&] { words(record, "n=u32:1"); }, invalid, {"8 bytes"}));
}

}  // namespace
}  // namespace isotach::user
