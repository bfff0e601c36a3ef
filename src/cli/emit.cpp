#include <algorithm>
#include <cstring>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/commands.hpp"
#include "cli/flags.hpp"
#include "cli/output.hpp"
#include "explain/occupancy.hpp"
#include "kernels/choose.hpp"
#include "kernels/main_step.hpp"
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

/// Hand-written CUDA is for particular chips. With no device to go by, it is printed for Hopper.
Target target_for_gemm(const Target& target, const GemmProblem& problem,
                       const std::string& variant) {
  if (target.dialect != Dialect::cuda || target.architecture != 0) return target;
  const bool is_portable =
      variant == kernels::tuned_variant ||
      std::ranges::count(kernels::variants_for(target, problem), variant, &GemmVariant::name) != 0;
  return is_portable && problem.precision == Precision::exact
             ? target
             : explain::gemm_target_of_architecture("sm_90");
}

/// The values of the scalars that the plan fixes, by name.
std::string scalars_text(const Step& step) {
  auto argument = step.scalars.begin();
  std::string values;
  for (const Parameter& parameter : kernels::source_of(step)->parameters) {
    if (parameter.is_buffer) continue;
    if (const auto* fixed = std::get_if<Scalar>(&*argument++))
      values += fmt::format(" {}={}", parameter.name, to_double(*fixed));
  }
  return fmt::format(", and\n//  {}\n", values);
}

std::string buffer_text(const Binding& binding, const CudaArguments::Address& address) {
  const std::string place =
      fmt::format("byte {} of {}", binding.offset + address.offset,
                  binding.operand == Binding::scratch
                      ? "scratch memory"
                      : std::string("ABC").substr(narrow<std::size_t>(binding.operand), 1));
  const std::optional<TensorMap>& map = address.map;
  if (!map) return "a pointer to " + place;
  return fmt::format(
      "a tensor map of {} at {}: extents {}, strides of {} bytes, box {}, swizzle of {} bytes",
      map->rounds_to_tf32 ? "tf32" : name_of(map->type), place, fmt::join(map->extents, " x "),
      fmt::join(map->strides, " and "), fmt::join(map->box, " x "), map->swizzle_bytes);
}

/// A hand-written kernel does not describe its own launch, as a printed one does.
std::string cuda_launch_text(const Plan& plan, const Step& step) {
  const Source& source = *kernels::source_of(step);
  std::vector<i32> words(step.cuda->block.size() / sizeof(i32));
  std::memcpy(words.data(), step.cuda->block.data(), words.size() * sizeof(i32));
  std::string text = fmt::format(
      ", of {} threads with {} bytes of dynamic shared memory. Its arguments are:\n"
      "//   a struct whose 32-bit words are {}\n",
      source.threads.x, source.dynamic_shared_bytes, fmt::join(words, " "));
  for (std::size_t i = 0; i < step.buffers.size(); ++i)
    text += fmt::format("//   {}\n", buffer_text(step.buffers[i], step.cuda->addresses[i]));
  for (const ScalarArgument& scalar : step.scalars) {
    if (const auto* fixed = std::get_if<Scalar>(&scalar)) {
      text += fmt::format("//   {}\n", to_double(*fixed));
    } else {
      text += std::get<Input>(scalar).index == GemmProblem::alpha.index ? "//   alpha\n"
                                                                        : "//   beta\n";
    }
  }
  if (source.is_chip_specific) text += "// It must be compiled for sm_90a.\n";
  if (plan.steps.size() == 1) return text;
  std::vector<std::string_view> names;
  for (const Step& each : plan.steps) names.push_back(kernels::source_of(each)->name);
  return text + fmt::format("// The launches are {}, with {} bytes of scratch memory.\n",
                            fmt::join(names, ", "), plan.scratch_bytes);
}

/// The main kernel of the plan, with its first launch added to the comment that it opens with.
template <class Problem>
std::string annotated_kernel(const Target& target, const Problem& problem,
                             const Preference& preference, const Workload& workload) {
  const Choice<Problem> choice = kernels::choose_kernel(target, problem, preference);
  const Plan plan = choice.build(target, problem);
  const Step& step = std::same_as<Problem, GemmProblem>
                         ? kernels::main_step(plan, choice.variant->name())
                         : plan.steps.front();
  std::string among;
  if (plan.steps.size() > 1) {
    const auto place = &step - plan.steps.data();
    among = fmt::format(", {} of {} launches",
                        place == 0 ? "the first" : fmt::format("number {}", place + 1),
                        plan.steps.size());
  }
  const std::string launch = fmt::format(
      "// Printed for {} with {}.\n// For {}{}: groups {} x {} x {}{}", target.name,
      format_config(choice.config), workload.title(), among, step.groups.x, step.groups.y,
      step.groups.z, step.cuda ? cuda_launch_text(plan, step) : scalars_text(step));
  std::string text = kernels::source_of(step)->text;
  return text.insert(text.find(step.cuda ? "\n" : "\n\n") + 1, launch);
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
  Preference preference = parse_preference(flags.kernel);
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
    if (target.dialect == Dialect::cuda && preference.variant.empty())
      preference.variant = kernels::tiled_gemm().name();
    text = annotated_kernel(target_for_gemm(target, problem, preference.variant), problem,
                            preference, workload);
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
