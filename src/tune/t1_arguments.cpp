#include "tune/t1_arguments.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/arithmetic.hpp"
#include "base/dtype.hpp"
#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/npy.hpp"
#include "base/system.hpp"
#include "base/warnings.hpp"
#include "expr/numbers.hpp"

namespace isotach::tuning::t1 {
namespace {

namespace fs = std::filesystem;

constexpr u64 max_reference_bytes = 4 * gib;

struct Element {
  DType type;
  u64 lanes = 1;
};

struct Array {
  std::string name;
  DType type;
  std::vector<u64> shape;

  u64 count() const { return saturating_multiply(shape[0], shape.size() > 1 ? shape[1] : 1); }
};

Element element_of(const Field& type) {
  const std::string name = type.text();
  if (name == "int32") return {DType::i32};
  if (name == "uint32") return {DType::u32};
  constexpr auto reals = std::to_array<std::pair<std::string_view, DType>>(
      {{"half", DType::f16}, {"float", DType::f32}, {"double", DType::f64}});
  for (const auto& [stem, real] : reals) {
    if (name == stem) return {real};
    for (const u64 lanes : {2U, 4U, 8U, 16U})
      if (name == fmt::format("{}{}", stem, lanes)) return {real, lanes};
  }
  type.refuse_choice("int32, uint32, half, float, double or a vector such as float4");
}

u64 size_in(const Field& size, const expr::Names& names) {
  const expr::Value value = size.evaluate(names);
  const auto count = expr::as_real(value);
  if (!count)
    size.refuse(fmt::format("it gives a {}", expr::type_name(value)),
                "make it a number: here a parameter is the list of its values, as in max(NAME)");
  if (*count < 1 || *count > 0x1p53)
    size.refuse(fmt::format("{} is not a size", expr::to_text(value)), "give 1 to 2^53 elements");
  return static_cast<u64>(*count);
}

/// A FillValue that `type` can hold.
double fill_value(const Field& field, DType type) {
  const double value = field.number();
  const double highest = type == DType::i32   ? std::numeric_limits<std::int32_t>::max()
                         : type == DType::u32 ? std::numeric_limits<std::uint32_t>::max()
                         : type == DType::f16 ? 65504
                         : type == DType::f32 ? std::numeric_limits<float>::max()
                                              : std::numeric_limits<double>::max();
  const double lowest = type == DType::u32 ? 0 : type == DType::i32 ? -highest - 1 : -highest;
  if (value < lowest || value > highest || (is_integer(type) && value != std::floor(value)))
    field.refuse(fmt::format("{} is not a value of {}", value, name_of(type)),
                 "change it or the Type");
  return value;
}

fs::path data_source(const Field& argument) {
  return argument.folder() / argument["DataSource"].text();
}

/// What follows the last colon in --arg.
std::string fill_of(const Field& argument, DType type) {
  const auto access = argument.find("AccessType");
  if (!argument.find("FillType") && access && access->text() == "WriteOnly") return "out";
  const Field fill = argument["FillType"];
  if (fill.text() == "Constant")
    return fmt::format("fill({})", fill_value(argument["FillValue"], type));
  if (fill.text() == "BinaryRaw") return fmt::format("raw(@{})", data_source(argument).string());
  if (fill.text() != "Random") fill.refuse_choice("Constant, Random or BinaryRaw");
  const auto bound = argument.find("FillValue");
  if (!bound || bound->number() <= 0) return "rand";
  return fmt::format("rand(0,{})", fill_value(*bound, type));
}

template <class T>
std::string bytes_of(T value) {
  const auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(value);
  return {bytes.begin(), bytes.end()};
}

std::string encode(double value, DType type) {
  switch (type) {
    case DType::f16: return bytes_of(round_to_f16(static_cast<float>(value)));
    case DType::f32: return bytes_of(static_cast<float>(value));
    case DType::i32: return bytes_of(static_cast<std::int32_t>(value));
    case DType::u32: return bytes_of(static_cast<std::uint32_t>(value));
    default: return bytes_of(value);
  }
}

std::string reference_bytes(const Field& reference, const Array& target) {
  const u64 size = saturating_multiply(target.count(), size_of(target.type));
  if (size > max_reference_bytes)
    reference.refuse("its target is over 4 GiB",
                     "remove it, and check against the default configuration");
  const Field fill = reference["FillType"];
  std::string bytes;
  if (fill.text() == "Constant") {
    const std::string element =
        encode(fill_value(reference["FillValue"], target.type), target.type);
    bytes.reserve(size);
    while (bytes.size() < size) bytes += element;
    return bytes;
  }
  if (fill.text() != "BinaryRaw") fill.refuse_choice("Constant or BinaryRaw for a reference");
  const fs::path source = data_source(reference);
  bytes = reference.blame([&] { return read_file(source, max_reference_bytes); });
  if (bytes.size() != size)
    reference.refuse(fmt::format("'{}' has {} bytes, and {} has {}", source.string(), bytes.size(),
                                 target.name, size),
                     "check the DataSource, and its target's Size and Type");
  return bytes;
}

/// Workers take expected results from .npy files. This one is named for its contents, so that a
/// run that resumes has the same task as the run that was killed.
fs::path save_reference(const Array& target, std::string_view bytes) {
  const std::string preamble = npy_preamble(target.type, target.shape);
  const auto save_in = [&](const fs::path& folder) {
    fs::path path =
        folder / fmt::format("{:016x}.npy", mix(stable_hash(preamble)) ^ stable_hash(bytes));
    OutputFile file(path);
    file.write(preamble);
    file.write(bytes);
    file.commit();
    return path;
  };
  if (const auto cache = cache_folder()) {
    std::error_code ignored;  // shows when the file is written
    fs::create_directories(*cache / "references", ignored);
    try {
      return save_in(*cache / "references");
    } catch (const Error& error) {
      warn(fmt::format("{}; using a temporary folder", error.problem()));
    }
  }
  static const TemporaryFolder until_exit;
  return save_in(until_exit.path());
}

Tolerance tolerance_of(const Field& reference, const Array& target) {
  const auto given = reference.find("ValidationThreshold");
  if (!given) return {};
  const double threshold = given->number();
  if (threshold < 0) given->refuse("it is negative", "give zero or more");
  const auto method = reference.find("ValidationMethod");
  if (!method || method->text() == "SideBySideComparison")
    return {.relative = 0.0, .absolute = threshold};
  // KTT lets any difference up to 1e-4 pass a relative comparison.
  if (method->text() == "SideBySideRelativeComparison")
    return {.relative = threshold, .absolute = 1e-4};
  if (method->text() != "AbsoluteDifference")
    method->refuse_choice(
        "SideBySideComparison, SideBySideRelativeComparison or AbsoluteDifference");
  // This bounds the sum of the differences. An even share for each element lets nothing wrong pass.
  return {.relative = 0.0, .absolute = threshold / static_cast<double>(target.count())};
}

void read_reference(const Field& reference, const std::vector<Array>& arrays, KernelTask& task) {
  const Field name = reference["TargetName"];
  const auto target = std::ranges::find(arrays, name.text(), &Array::name);
  if (target == arrays.end())
    name.refuse(fmt::format("no Vector argument is called '{:.80}'", name.text()),
                "name one of the Arguments");
  const Tolerance tolerance = tolerance_of(reference, *target);
  if (!task.expected.empty() && (tolerance.relative != task.tolerance.relative ||
                                 tolerance.absolute != task.tolerance.absolute))
    reference.refuse("its tolerance differs from an earlier reference's",
                     "give them all one ValidationMethod and ValidationThreshold");
  task.tolerance = tolerance;
  task.expected[target->name] = save_reference(*target, reference_bytes(reference, *target));
}

}  // namespace

void read_arguments(const Field& specification, const expr::Names& names, KernelTask& task) {
  std::vector<std::string>& arguments = task.launch.arguments;
  std::vector<Array> arrays;
  for (const Field& argument : specification.items("Arguments")) {
    const auto given = argument.find("Name");
    const std::string name =
        given ? given->identifier() : fmt::format("argument_{}", arguments.size());
    const auto [type, lanes] = element_of(argument["Type"]);
    const Field memory = argument["MemoryType"];
    if (memory.text() == "Scalar") {
      const std::vector values(lanes, fill_value(argument["FillValue"], type));
      arguments.push_back(fmt::format("{}={}:{}", name, name_of(type), fmt::join(values, ",")));
    } else if (memory.text() == "Vector" || memory.text() == "Symbol") {
      const bool is_single = memory.text() == "Symbol" && !argument.find("Size");
      std::vector<u64> shape{is_single ? 1 : size_in(argument["Size"], names)};
      if (lanes > 1) shape.push_back(lanes);
      arguments.push_back(fmt::format("{}={}[{}]:{}", name, name_of(type), fmt::join(shape, ","),
                                      fill_of(argument, type)));
      arrays.push_back({name, type, std::move(shape)});
    } else {
      memory.refuse_choice("Scalar, Vector or Symbol, and SharedMemory in place of Local");
    }
  }
  for (const Field& reference : specification.items("ReferenceArguments"))
    read_reference(reference, arrays, task);
}

}  // namespace isotach::tuning::t1
