#include "cli/first_call.hpp"

#include <array>

#include <fmt/format.h>

#include "backends/registry.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/flags.hpp"
#include "cli/output.hpp"
#include "kernels/gemm/run.hpp"
#include "measure/gemm_fixture.hpp"

namespace isotach::cli {
namespace {

constexpr int samples_each = 3;

/// Points isotach's cache, and the drivers' own, into one folder.
std::map<std::string, std::string> caches_in(const std::string& folder) {
  std::map<std::string, std::string> variables;
  for (const char* name : {"ISOTACH_CACHE", "XDG_CACHE_HOME", "CUDA_CACHE_PATH",
                           "MESA_SHADER_CACHE_DIR", "__GL_SHADER_DISK_CACHE_PATH"}) {
    variables[name] = folder;
  }
  return variables;
}

Command child_for(const DeviceInfo& device, DType type, const GemmShape& shape,
                  const Preference& preference) {
  Command command{this_program(), {"internal-first-call"}};
  const auto add = [&](const char* flag, std::string_view value) {
    if (!value.empty()) command.arguments.push_back(fmt::format("{}={}", flag, value));
  };
  add("--device", device.id);
  add("--dtype", name_of(type));
  add("--shape", format_shape(std::array{shape.m, shape.n, shape.k}));
  add("--trans", transposes_of(shape));
  add("--layout", shape.row_major ? "row" : "col");
  add("--batch", std::to_string(shape.batch));
  add("--precision", name_of(shape.precision));
  add("--out-dtype", name_of(packed_problem(type, shape).c_type()));
  add("--variant", preference.variant);
  add("--config", format_config(preference.config));
  return command;
}

void add_sample(Result& result, const Command& command) {
  if (result.status != Status::ok) return;
  const Finished child = run_process(command);
  if (child.exit_code == exit_fine)
    return result.samples.push_back(parse_real("a child's time", trim(child.output)));
  result.status = child.exit_code == exit_wrong_result ? Status::wrong
                  : child.exit_code == exit_bad_input  ? Status::skipped
                                                       : Status::failed;
  std::string_view note = trim(child.errors);
  if (constexpr std::string_view prefix = "isotach: "; note.starts_with(prefix))
    note.remove_prefix(prefix.size());
  result.note = note.empty() ? "its process died" : note;
  result.samples.clear();
}

}  // namespace

std::vector<Result> time_first_calls(const Hardware& hardware, const BenchSettings& settings,
                                     DType type, const GemmShape& shape) {
  const Workload workload{
      .name = "first-call", .type = type, .shape = shape, .amount = 1, .unit = "call/s"};
  settings.on_start(workload.title());
  std::vector<Result> results;
  for (const DeviceInfo& device : hardware.devices) {
    Command command = child_for(device, type, shape, settings.preference);
    std::array pair{Result{workload, device.id, "cold"}, Result{workload, device.id, "warm"}};
    for (int i = 0; i < samples_each; ++i) {
      const TemporaryFolder folder;
      command.environment = caches_in(folder.path().string());
      for (Result& result : pair) add_sample(result, command);
    }
    results.insert(results.end(), pair.begin(), pair.end());
  }
  return results;
}

ExitCode first_call_command(const BenchFlags& flags) {
  const Problems problems = parse_problems(flags.problem);
  const std::shared_ptr<Context> context = open_device(flags.devices);
  const GemmProblem problem =
      packed_problem(problems.types.front(), problems.shapes_or_cube(1).front());
  if (const auto reason = check_arithmetic(context->target(), problem)) refuse_type(*reason);
  GemmFixture fixture(context, problem, 1);
  const auto [a, b, c] = fixture.fresh_views();
  context->wait();

  const double start = host_seconds();
  run_gemm(a, b, c, {.precision = problem.precision}, parse_preference(flags.kernel));
  context->wait();
  const double seconds = host_seconds() - start;

  if (const auto fault = fixture.check_result()) {
    fmt::print(stderr, "{}\n", *fault);
    return exit_wrong_result;
  }
  write_to("-", fmt::format("{}\n", seconds));
  return exit_fine;
}

}  // namespace isotach::cli
