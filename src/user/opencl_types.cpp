#include "user/opencl_types.hpp"

#include <algorithm>
#include <iterator>
#include <vector>

#include <fmt/format.h>

namespace isotach::user {
namespace {

/// An answer is one digit of this base, plus 1: a group that no compiler finds too large.
constexpr u64 base = 128;
constexpr int size_digits = 3;

const std::vector<OpenClType>& built_in_types() {
  static const std::vector<OpenClType> types = [] {
    const std::vector<OpenClType> scalars{{"char", 1},
                                          {"uchar", 1},
                                          {"short", 2},
                                          {"ushort", 2},
                                          {"long", 8},
                                          {"int", 4, DType::i32},
                                          {"uint", 4, DType::u32},
                                          {"half", 2, DType::f16},
                                          {"ulong", 8},
                                          {"float", 4, DType::f32},
                                          {"double", 8, DType::f64}};
    std::vector<OpenClType> all = scalars;
    for (const OpenClType& scalar : scalars) {
      for (const u64 lanes : {2U, 3U, 4U, 8U, 16U}) {
        all.push_back({fmt::format("{}{}", scalar.name, lanes),
                       scalar.bytes * (lanes == 3 ? 4 : lanes), scalar.numbers, lanes});
      }
    }
    all.push_back({"sampler_t"});
    return all;
  }();
  return types;
}

/// An expression for 1 plus the place of `name` among the built-in types, or for 0.
std::string place_of(const std::string& name, bool has_f64) {
  std::string expression;
  int place = 0;
  for (const OpenClType& type : built_in_types()) {
    ++place;
    const bool may_be_missing =
        (type.numbers == DType::f64 && !has_f64) || (type.numbers == DType::f16 && type.lanes > 1);
    if (may_be_missing) continue;
    expression +=
        fmt::format("__builtin_types_compatible_p({}, {}) ? {} : ", name, type.name, place);
  }
  return expression + '0';
}

std::string kernel_name(std::ptrdiff_t question, int answer) {
  return fmt::format("{}_{}_{}", type_probe, question, answer);
}

}  // namespace

std::optional<OpenClType> built_in_type(std::string_view name) {
  const auto found = std::ranges::find(built_in_types(), name, &OpenClType::name);
  return found != built_in_types().end() ? std::optional(*found) : std::nullopt;
}

std::string probe_for(const TypeQuestions& questions, bool has_f64) {
  if (questions.empty()) return "";
  std::string text = fmt::format("#line 1 \"{}\"\n", type_probe);
  if (has_f64) text += "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n";
  std::ptrdiff_t index = 0;
  for (const auto& [name, needs_size] : questions) {
    // NVIDIA's driver cannot describe the arguments of a kernel that has none.
    const auto add = [&](int answer, const std::string& digit) {
      text += fmt::format(
          "__kernel __attribute__((reqd_work_group_size(1 + ({}), 1, 1))) void {}(int n) {{}}\n",
          digit, kernel_name(index, answer));
    };
    add(0, place_of(name, has_f64));
    u64 weight = 1;
    for (int digit = 1; needs_size && digit <= size_digits; ++digit, weight *= base)
      add(digit, fmt::format("sizeof({}) / {} % {}", name, weight, base));
    ++index;
  }
  return text;
}

OpenClType probed_type(const opencl::Reflection& program, const TypeQuestions& questions,
                       const TypeQuestion& question) {
  const std::ptrdiff_t index = std::distance(questions.begin(), questions.find(question));
  const auto read = [&](int answer) -> u64 {
    const auto kernel =
        std::ranges::find(program.kernels, kernel_name(index, answer), &opencl::KernelFacts::name);
    const std::optional<Dim3> threads =
        kernel != program.kernels.end() ? kernel->required_threads : std::nullopt;
    if (threads) return threads->x - 1;
    throw Error(ErrorKind::unsupported,
                fmt::format("the OpenCL driver does not tell what '{}' is", question.name),
                "spell the parameter's type with one of OpenCL's own");
  };
  if (const u64 place = read(0); place != 0) return built_in_types().at(place - 1);
  OpenClType type{question.name};
  for (int digit = size_digits; question.needs_size && digit > 0; --digit)
    type.bytes = type.bytes * base + read(digit);
  return type;
}

}  // namespace isotach::user
