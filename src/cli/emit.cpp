#include <algorithm>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/flags.hpp"
#include "cli/output.hpp"
#include "kernels/choose.hpp"
#include "measure/result.hpp"

namespace isotach::cli {
namespace {

Target target_for(const EmitFlags& flags) {
  if (flags.device.empty()) {
    for (const Dialect dialect : all_dialects) {
      if (name_of(dialect) == flags.dialect) return portable_target(dialect);
    }
    throw Error(ErrorKind::invalid_argument, "emit needs a language",
                "add --dialect cuda, hip, opencl, sycl, glsl or wgsl, or --device");
  }
  Target target = open_one_device(flags.device)->target();
  if (!target.dialect) {
    throw Error(ErrorKind::invalid_argument,
                fmt::format("{} runs compiled C++, not printed kernels", target.name),
                "name a GPU device, or give only --dialect");
  }
  if (!flags.dialect.empty() && flags.dialect != name_of(*target.dialect)) {
    throw Error(
        ErrorKind::invalid_argument,
        fmt::format("{} runs {}, not {}", target.name, name_of(*target.dialect), flags.dialect),
        "leave out one of the two flags");
  }
  return target;
}

/// The first kernel of the plan, with its first launch added to the comment that it opens with.
template <class Problem>
std::string annotated_kernel(const Target& target, const Problem& problem,
                             const Preference& preference, const Workload& workload) {
  const Choice<Problem> choice = kernels::choose_kernel(target, problem, preference);
  const Plan plan = choice.build(target, problem);
  const Step& step = plan.steps.front();
  const Source& source = *std::get<std::shared_ptr<const Source>>(step.work);

  std::string example = fmt::format(
      "// Printed for {} with {}.\n// For {}{}: groups {} x {} x {}", target.name,
      format_config(choice.config), workload.title(),
      plan.steps.size() > 1 ? fmt::format(", the first of {} launches", plan.steps.size()) : "",
      step.groups.x, step.groups.y, step.groups.z);
  auto argument = step.scalars.begin();
  std::string values;
  for (const Parameter& parameter : source.parameters) {
    if (parameter.is_buffer) continue;
    if (const auto* fixed = std::get_if<Scalar>(&*argument++))
      values += fmt::format(" {}={}", parameter.name, to_double(*fixed));
  }
  return std::string(source.text)
      .insert(source.text.find("\n\n") + 1, fmt::format("{}, and\n//  {}\n", example, values));
}

// Planning takes time in proportion to the size, and no device is here to refuse one.
void check_size(u64 elements, const Workload& workload) {
  if (elements <= u64{1} << 33U) return;
  throw Error(ErrorKind::invalid_argument,
              fmt::format("{} is larger than any device", workload.title()),
              "use a smaller size: a kernel takes its sizes as arguments");
}

}  // namespace

ExitCode emit_command(const EmitFlags& flags) {
  const Problems problems = parse_one_problem(flags.problem, "emit prints");
  const Preference preference = parse_preference(flags.kernel);
  const Target target = target_for(flags);
  const DType type = problems.types.front();

  warn_of_unused(problems, flags.workload == "gemm", flags.workload != "gemm");

  std::string text;
  if (flags.workload == "gemm") {
    const GemmShape shape = problems.shapes_or_cube(4096).front();
    const GemmProblem problem = packed_problem(type, shape);
    const Workload workload = gemm_workload(type, shape);
    for (const Strided& operand : {problem.a, problem.b, problem.c})
      check_size(element_count(operand), workload);
    text = annotated_kernel(target, problem, preference, workload);
  } else {
    const StreamOp op = std::ranges::find(stream_ops, flags.workload, &StreamOpTraits::name)->op;
    const StreamProblem problem{type, op, problems.sizes_or(u64{1} << 22U).front()};
    check_size(problem.size, stream_workload(problem));
    text = annotated_kernel(target, problem, preference, stream_workload(problem));
  }
  write_to(flags.output, text);
  return exit_fine;
}

}  // namespace isotach::cli
