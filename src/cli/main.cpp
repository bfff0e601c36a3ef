// The command line's grammar, and how errors become exit codes.

#include <cstdio>
#include <exception>
#include <functional>
#include <new>

#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include <isotach/error.hpp>
#include <isotach/version.hpp>

#include "base/system.hpp"
#include "cli/commands.hpp"

namespace isotach::cli {
namespace {

void add_output(CLI::App& command, OutputFlags& flags) {
  command.add_option("--json", flags.json, "Write JSON to this file; - is stdout")
      ->type_name("FILE");
  command.add_option("--csv", flags.csv, "Write CSV to this file; - is stdout")->type_name("FILE");
}

void add_kernel(CLI::App& command, KernelFlags& flags) {
  command.add_option("--variant", flags.variant, "The kernel to use in place of the default")
      ->type_name("NAME");
  command.add_option("--config", flags.config, "Tuning parameters to use in place of the defaults")
      ->type_name("NAME=N,...");
}

void add_problem(CLI::App& command, ProblemFlags& flags) {
  const auto add_list = [&](const char* name, std::vector<std::string>& values, const char* help,
                            const char* type) {
    command.add_option(name, values, help)
        ->type_name(type)
        ->delimiter(',')
        ->allow_extra_args(false);
  };
  add_list("--dtype", flags.types, "f32 (the default) or f64", "TYPE");
  add_list("--shape", flags.shapes, "GEMM's sizes; one number is a cube", "MxNxK");
  command.add_option("--trans", flags.transposes, "Whether A and B are stored transposed")
      ->check(CLI::IsMember({"NN", "NT", "TN", "TT"}));
  command.add_option("--layout", flags.layout, "Row- or column-major storage")
      ->check(CLI::IsMember({"row", "col"}));
  command.add_option("--batch", flags.batch, "Products in GEMM's batch")->type_name("N");
  add_list("--size", flags.sizes, "Elements in STREAM's arrays: 4096, 2^25 or 32Mi", "N");
}

void add_bench(CLI::App& command, BenchFlags& flags) {
  command.add_option("workload", flags.workloads, "gemm, stream and launch if none is named")
      ->check(CLI::IsMember({"gemm", "stream", "launch", "first-call"}));
  command.add_option("--device", flags.devices, "Devices, with commas between; all by default")
      ->type_name("ID,...");
  add_problem(command, flags.problem);
  add_kernel(command, flags.kernel);
  add_output(command, flags.output);
  command.footer("--dtype, --shape and --size each take a list too, with commas between.");
}

void add_gemm(CLI::App& command, GemmFlags& flags) {
  command.add_option("A", flags.a, "m x k, or a batch of them")->required()->type_name("FILE");
  command.add_option("B", flags.b, "k x n, or a batch of them")->required()->type_name("FILE");
  command.add_option("-o,--output", flags.output, "Where to save the result; - is stdout")
      ->required()
      ->type_name("FILE");
  command.add_option("--c", flags.c, "C, of the result's shape")->type_name("FILE");
  command.add_option("--alpha", flags.alpha, "1 by default")->type_name("X");
  command.add_option("--beta", flags.beta, "1 by default if there is a C")->type_name("Y");
  command.add_option("--device", flags.device, "The best one by default")->type_name("ID");
  add_kernel(command, flags.kernel);
  command.footer("One of A, B and C may be - for stdin.");
}

void add_emit(CLI::App& command, EmitFlags& flags) {
  command.add_option("kernel", flags.workload, "What to print")
      ->required()
      ->check(CLI::IsMember({"gemm", "copy", "mul", "add", "triad", "nstream", "dot"}));
  command.add_option("--dialect", flags.dialect, "The language to print in")
      ->check(CLI::IsMember({"cuda", "glsl", "wgsl"}));
  command.add_option("--device", flags.device, "Print what this device runs, not portable code")
      ->type_name("ID");
  command.add_option("-o,--output", flags.output, "Write to this file, not to stdout")
      ->type_name("FILE");
  add_problem(command, flags.problem);
  add_kernel(command, flags.kernel);
}

/// An unset shell variable, or the next flag, must not pass for the value that was left out.
std::string check_is_value(const std::string& text) {
  if (text.empty()) return "its value is empty";
  return text.starts_with("--") ? fmt::format("it needs a value before {}", text) : "";
}

[[noreturn]] void refuse_usage(const CLI::App& app, std::string_view problem) {
  const std::vector<CLI::App*> commands = app.get_subcommands();
  throw Error(ErrorKind::invalid_argument, problem,
              commands.empty()
                  ? "see isotach --help"
                  : fmt::format("see isotach {} --help", commands.front()->get_name()));
}

int run(int argc, char** argv) {
  CLI::App app("GPU kernels that run at native speed on every API", "isotach");
  app.set_version_flag("--version", fmt::format("isotach {}", version()));
  app.require_subcommand(0, 1);

  OutputFlags devices;
  BenchFlags bench;
  GemmFlags gemm;
  EmitFlags emit;
  std::function<ExitCode()> chosen;
  const auto add = [&](const char* name, const char* help, auto& flags, auto add_flags,
                       auto command) {
    CLI::App* subcommand = app.add_subcommand(name, help);
    add_flags(*subcommand, flags);
    for (CLI::Option* option : subcommand->get_options()) option->check(check_is_value);
    return subcommand->callback(
        [&chosen, &flags, command] { chosen = [&flags, command] { return command(flags); }; });
  };
  add("devices", "List the devices, and say why each missing back end is missing", devices,
      add_output, devices_command);
  add("bench", "Verify and time GEMM, STREAM and launches, beside the vendor's baseline", bench,
      add_bench, bench_command);
  add("gemm", "Compute alpha A B + beta C from .npy files", gemm, add_gemm, gemm_command);
  add("emit", "Print a built-in kernel as CUDA, GLSL or WGSL", emit, add_emit, emit_command);
  add("internal-first-call", "", bench, add_bench, first_call_command)->group("");

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    refuse_usage(app, error.what());
  }
  if (!chosen) refuse_usage(app, "no command was given");
  return chosen();
}

ExitCode exit_code_for(ErrorKind kind) {
  const bool is_ours =
      kind == ErrorKind::device || kind == ErrorKind::out_of_memory || kind == ErrorKind::internal;
  return is_ours ? exit_device_failed : exit_bad_input;
}

ExitCode complain(const char* message, ExitCode code) noexcept {
  for (const char* piece : {"isotach: ", message, "\n"})
    static_cast<void>(std::fputs(piece, stderr));
  return code;
}

}  // namespace
}  // namespace isotach::cli

int main(int argc, char** argv) {
  using namespace isotach::cli;
  try {
    isotach::survive_closed_pipes();
    return run(argc, argv);
  } catch (const isotach::Error& error) {
    return complain(error.what(), exit_code_for(error.kind()));
  } catch (const std::bad_alloc&) {
    return complain("the host is out of memory; use a smaller size", exit_device_failed);
  } catch (const std::exception& error) {
    return complain(error.what(), exit_device_failed);
  }
}
