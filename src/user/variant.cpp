#include "user/variant.hpp"

#include <numeric>
#include <utility>

#include <fmt/format.h>

#include "user/bind.hpp"

namespace isotach::user {
namespace {

using Defines = std::map<std::string, std::string>;

/// A parameter prevails over a define of its name.
Defines defines_of(const Launch& launch, const std::vector<expr::Parameter>& parameters,
                   const Config& config) {
  Defines defines = launch.defines;
  for (const expr::Parameter& parameter : parameters) {
    const auto place = config.find(parameter.name);
    ensure(place != config.end() && place->second >= 0 &&
               std::cmp_less(place->second, parameter.values.size()),
           "a configuration lies outside its space");
    defines[parameter.name] = expr::to_text(parameter.values[narrow<std::size_t>(place->second)]);
  }
  for (auto& [name, word] : defines) word = with_size_spelled_out(word);
  return defines;
}

CompileRequest request_for(const KernelName& kernel, const UserProblem& problem, Defines defines,
                           std::optional<Dim3> threads) {
  return {.file = kernel.file,
          .entry = kernel.entry,
          .defines = std::move(defines),
          .include_folders = problem.launch.include_folders,
          .compiler_flags = problem.launch.compiler_flags,
          .threads = threads,
          .zeroes_workgroup_memory = problem.zeroes_workgroup_memory};
}

}  // namespace

UserKernel::UserKernel(KernelName kernel, std::vector<expr::Parameter> parameters)
    : kernel_(std::move(kernel)), parameters_(std::move(parameters)), name_(title_of(kernel_)) {}

Space UserKernel::space() const {
  Space space;
  for (const expr::Parameter& parameter : parameters_) {
    std::vector<int>& places = space[parameter.name];
    places.resize(parameter.values.size());
    std::iota(places.begin(), places.end(), 0);
  }
  return space;
}

Config UserKernel::default_config(const Target& /*target*/, const UserProblem& /*problem*/) const {
  Config config;
  for (const expr::Parameter& parameter : parameters_) config[parameter.name] = 0;
  return config;
}

std::optional<std::string> UserKernel::check(const Target& target, const UserProblem& problem,
                                             const Config& config) const {
  const GeometryFormulas formulas(problem.launch, defines_of(problem.launch, parameters_, config));
  try {
    return check_geometry(target, formulas.evaluate());
  } catch (const Error& error) {
    return error.what();
  }
}

Geometry UserKernel::group(const UserProblem& problem) const {
  Launch launch = problem.launch;
  launch.groups = {"1"};
  return GeometryFormulas(launch, defines_of(launch, parameters_, default_config({}, problem)))
      .evaluate();
}

CompileRequest UserKernel::request(const UserProblem& problem) const {
  return request_for(kernel_, problem,
                     defines_of(problem.launch, parameters_, default_config({}, problem)),
                     group(problem).threads);
}

Plan UserKernel::build(const Target& target, const UserProblem& problem,
                       const Config& config) const {
  const Launch& launch = problem.launch;
  const Dialect dialect = dialect_of(kernel_);
  if (target.dialect != dialect) {
    throw Error(ErrorKind::invalid_argument,
                fmt::format("'{}' cannot run on {}", name_, target.name),
                "use a device of the back end that its extension picks");
  }
  const Defines defines = defines_of(launch, parameters_, config);
  const Geometry geometry = GeometryFormulas(launch, defines).evaluate();
  if (const auto reason = check_geometry(target, geometry)) {
    throw Error(ErrorKind::unsupported, fmt::format("cannot launch '{}': {}", name_, *reason),
                "change --groups, --threads or --shared");
  }
  const std::vector<Argument> arguments = read_arguments(launch.arguments);

  CompiledKernel compiled =
      compile(request_for(kernel_, problem, defines, geometry.threads), target);
  compiled.module.dynamic_shared_bytes = geometry.shared_bytes;
  std::vector<Binding> buffers = bind_arguments(compiled, arguments, name_);
  return {{Step{.work = std::make_shared<const Module>(std::move(compiled.module)),
                .groups = geometry.groups,
                .buffers = std::move(buffers)}}};
}

}  // namespace isotach::user
