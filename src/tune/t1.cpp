#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "base/warnings.hpp"
#include "expr/numbers.hpp"
#include "tune/formats.hpp"
#include "tune/t1_arguments.hpp"
#include "tune/t1_field.hpp"

namespace isotach::tuning {
namespace {

namespace fs = std::filesystem;
using expr::Value;
using t1::Field;

constexpr std::array<std::string_view, 3> axes{"X", "Y", "Z"};

struct Language {
  std::string_view name;
  std::string_view source;  ///< The extensions of its files.
  std::optional<std::string_view> binary{};
};

constexpr std::array<Language, 3> languages{
    {{"CUDA", ".cu", ".ptx"}, {"OpenCL", ".cl"}, {"Vulkan", ".comp", ".spv"}}};

bool is_of_type(const Value& value, const Field& type) {
  const std::string name = type.text();
  const auto integer = expr::as_integer(value);
  if (name == "int") return integer.has_value();
  if (name == "uint") return integer && *integer >= 0;
  if (name == "bool") return integer == 0 || integer == 1;
  if (name == "float") return expr::as_real(value).has_value();
  if (name == "string") return !std::holds_alternative<Value::List>(value.data);
  type.refuse_choice("int, uint, float, bool or string");
}

expr::Parameter read_parameter(const Field& parameter) {
  const Field field = parameter["Values"];
  const Field type = parameter["Type"];
  Value values = field.evaluate({});
  auto* list = std::get_if<Value::List>(&values.data);
  if (list == nullptr || list->empty())
    field.refuse("it gives no list of values", "write one such as [1, 2, 4]");
  for (const Value& value : *list)
    if (!is_of_type(value, type))
      field.refuse(fmt::format("the {} {:.40} is not of Type {}", expr::type_name(value),
                               expr::to_text(value), type.text()),
                   "change the value or the Type");
  return {parameter["Name"].identifier(), std::move(*list)};
}

/// Real files give Defaults that are not among the Values, so that is no error.
std::optional<Value> default_of(const Field& field, const expr::Parameter& parameter) {
  if (parameter.values.size() == 1) return parameter.values[0];
  const auto given = field.find("Default");
  if (!given) return std::nullopt;
  const Value wanted = given->blame([&] { return expr::from_json(given->json()); });
  const auto found = std::ranges::find_if(parameter.values, [&](const Value& value) {
    return std::is_eq(expr::compare_numbers(value, wanted)) ||
           expr::to_text(value) == expr::to_text(wanted);
  });
  return found == parameter.values.end() ? std::nullopt : std::optional(*found);
}

void check_names(const Field& field, const KernelTask& task, std::string_view extra = "") {
  const expr::Expression expression = field.expression();
  for (const std::string& name : expression.names())
    if (name != extra && !task.launch.defines.contains(name) &&
        std::ranges::find(task.parameters, name, &expr::Parameter::name) == task.parameters.end())
      field.refuse(fmt::format("`{:.80}` is not a tuning parameter", name),
                   "add it to TuningParameters, or correct its spelling");
}

/// A task that has only its parameters, defaults and conditions.
KernelTask read_space(const Field& space) {
  constexpr std::size_t max_values = 1'000'000;
  KernelTask task;
  std::size_t values = 0;
  for (const Field& field : space["TuningParameters"].items()) {
    expr::Parameter parameter = read_parameter(field);
    if (std::ranges::count(task.parameters, parameter.name, &expr::Parameter::name) != 0)
      field.refuse(fmt::format("there are two parameters called {}", parameter.name), "rename one");
    for (const Value& value : parameter.values)
      values += 1 + expr::to_text(value).size() / sizeof(Value);
    if (values > max_values)
      field.refuse(fmt::format("the parameters have over {} values in all", max_values),
                   "give fewer");
    if (auto value = default_of(field, parameter))
      task.defaults.emplace(parameter.name, std::move(*value));
    task.parameters.push_back(std::move(parameter));
  }
  for (const Field& condition : space.items("Conditions")) {
    check_names(condition["Expression"], task);
    task.conditions.push_back(condition["Expression"].expression().text());
  }
  return task;
}

/// Writes a launch's counts as expressions over the parameters.
class Counts {
 public:
  Counts(const Field& specification, const KernelTask& task)
      : specification_(specification), task_(task) {
    for (const Field& extent : specification.items("ProblemSize")) {
      check_names(extent, task);
      if (problem_size_.size() == axes.size())
        extent.refuse("there are over three dimensions", "give one to three");
      problem_size_.push_back(extent.expression().text());
    }
  }

  std::string count(const Field& field) const {
    check_names(field, task_, "ProblemSize");
    const expr::Expression expression = field.expression();
    if (!expression.names().contains("ProblemSize")) return expression.text();
    if (problem_size_.empty()) field.refuse("it uses ProblemSize, which is missing", "add that");
    // A comprehension is the only way in which an expression can give a name a value.
    return fmt::format("[{} for ProblemSize in [[{}]]][0]", expression.text(),
                       fmt::join(problem_size_, ", "));
  }

  std::string threads(std::size_t axis) const { return extent("LocalSize", axis); }

  std::string groups(std::size_t axis) const {
    if (!problem_size_.empty())
      return axis < problem_size_.size() ? covering(problem_size_[axis], grid_divisor(axis)) : "1";
    const Field type = specification_.find("GlobalSizeType").value_or(specification_["Language"]);
    if (type.text() == "CUDA" || type.text() == "Vulkan") return extent("GlobalSize", axis);
    if (type.text() != "OpenCL") type.refuse_choice("CUDA, Vulkan or OpenCL");
    return covering(extent("GlobalSize", axis), threads(axis));
  }

 private:
  static std::string covering(std::string_view size, std::string_view per_group) {
    return fmt::format("ceil(({}) / ({}))", size, per_group);
  }

  std::string extent(std::string_view key, std::size_t axis) const {
    const Field extents = specification_[key];
    return axis == 0 || extents.find(axes[axis]) ? count(extents[axes[axis]]) : "1";
  }

  std::string grid_divisor(std::size_t axis) const {
    std::vector<std::string> factors;
    for (const Field& factor : specification_.items(fmt::format("GridDiv{}", axes[axis])))
      factors.push_back(fmt::format("int({})", count(factor)));
    return factors.empty() ? threads(axis) : fmt::to_string(fmt::join(factors, " * "));
  }

  const Field& specification_;
  const KernelTask& task_;
  std::vector<std::string> problem_size_;
};

void read_counts(const Field& specification, KernelTask& task) {
  const Counts counts(specification, task);
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    task.launch.threads.push_back(counts.threads(axis));
    task.launch.groups.push_back(counts.groups(axis));
  }
  if (const auto shared = specification.find("SharedMemory"); shared && shared->json() != 0)
    task.launch.shared_bytes = counts.count(*shared);
}

/// -D and -I mean the same to every compiler, so they become the launch's own.
void read_compiler_options(const Field& specification, user::Launch& launch) {
  const std::vector<Field> options = specification.items("CompilerOptions");
  for (std::size_t i = 0; i < options.size(); ++i) {
    const std::string option = options[i].text();
    if (!option.starts_with("-D") && !option.starts_with("-I")) {
      launch.compiler_flags.push_back(option);
      continue;
    }
    std::string operand(trim(std::string_view(option).substr(2)));
    if (operand.empty()) {
      if (i + 1 == options.size())
        options[i].refuse(fmt::format("nothing follows {}", option), "complete it");
      operand = options[++i].text();
    }
    if (option.starts_with("-I")) {
      launch.include_folders.push_back(specification.folder() / operand);
    } else {
      const std::size_t equals = operand.find('=');
      launch.defines[operand.substr(0, equals)] =
          equals == std::string::npos ? "1" : operand.substr(equals + 1);
    }
  }
}

/// An argument is allocated once for all configurations, so in its Size a parameter stands for the
/// list of its values.
expr::Names names_for_sizes(const Field& specification, const KernelTask& task) {
  expr::Names names;
  for (const auto& [name, values] : task.parameters) names.emplace(name, Value{values});
  Value::List extents;
  for (const Field& extent : specification.items("ProblemSize"))
    extents.push_back(extent.expression().names().empty() ? extent.evaluate({})
                                                          : Value{extent.text()});
  if (!extents.empty()) names.emplace("ProblemSize", Value{std::move(extents)});
  return names;
}

/// Beside the T1 file, or else one folder up, where Kernel Tuner looks too.
fs::path find_kernel(const Field& name) {
  fs::path beside = name.folder() / name.text();
  std::error_code ignored;
  if (fs::exists(beside, ignored)) return beside;
  if (fs::path above = name.folder() / ".." / name.text(); fs::exists(above, ignored)) return above;
  name.refuse(fmt::format("there is no file '{}'", beside.string()),
              "put the kernel there, or only size the space with --count");
}

user::KernelName read_kernel_name(const Field& specification, const Language& language) {
  const Field field = specification["KernelFile"];
  const fs::path file = find_kernel(field);
  const fs::path extension = file.extension();
  if (extension != language.source && extension != language.binary.value_or(language.source))
    field.refuse(fmt::format("'{}' does not suit the Language", field.text()),
                 "name a .cu or .ptx file for CUDA, a .cl file for OpenCL, and a .comp or .spv "
                 "file for Vulkan");
  // GLSL's entry point is always main, whatever the file calls the kernel.
  return {file, extension == ".comp" ? "" : specification["KernelName"].text()};
}

}  // namespace

SearchSpace read_t1_space(const fs::path& file) {
  const Json document = read_json(file);
  const Field space = Field(document, file)["ConfigurationSpace"];
  KernelTask task = read_space(space);
  return space.blame([&] { return SearchSpace(std::move(task.parameters), task.conditions); });
}

KernelTask read_t1(const fs::path& file) {
  const Json document = read_json(file);
  const Field root(document, file);
  KernelTask task = read_space(root["ConfigurationSpace"]);

  const Field specification = root["KernelSpecification"];
  const Field named = specification["Language"];
  const Language* language = std::ranges::find(languages, named.text(), &Language::name);
  if (language == languages.end()) named.refuse_choice("CUDA, OpenCL or Vulkan");

  // Kernels written for Kernel Tuner test this macro to leave out their own choice of parameters.
  if (language->name != "Vulkan") task.launch.defines["kernel_tuner"] = "1";
  read_compiler_options(specification, task.launch);
  read_counts(specification, task);
  t1::read_arguments(specification, names_for_sizes(specification, task), task);
  task.kernel = read_kernel_name(specification, *language);

  if (!root.items("Budget").empty())
    warn(fmt::format("the Budget in '{}' is not read; --budget sets it", file.string()));
  return task;
}

}  // namespace isotach::tuning
