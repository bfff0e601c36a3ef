// The list of commands, and how errors become exit codes.

#include <cstdio>
#include <exception>
#include <functional>
#include <new>

#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include <isotach/error.hpp>
#include <isotach/version.hpp>
#include <isotach/warnings.hpp>

#include "base/system.hpp"
#include "cli/babelstream.hpp"
#include "cli/command_options.hpp"
#include "cli/commands.hpp"
#include "cli/faults.hpp"
#include "cli/sycl_bundle.hpp"

namespace isotach::cli {
namespace {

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
  RunFlags run_kernel;
  CompareFlags compare;
  ExplainFlags explain;
  TuneFlags tune;
  TuningsFlags tunings;
  OccupancyFlags occupancy;
  BabelStreamFlags babelstream;
  SyclBundleFlags sycl_bundle;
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
      add_bench_with_own, bench_command);
  add("gemm", "Compute alpha A B + beta C from .npy files", gemm, add_gemm, gemm_command);
  add("emit", "Print a built-in kernel in any of six languages", emit, add_emit, emit_command);
  add("run", "Run and time a kernel of your own, from its file as it is", run_kernel, add_run,
      run_command);
  add("compare", "Run kernels on the same inputs, and show by experiment why one is slower",
      compare, add_compare, compare_command);
  add("explain", "Show what a kernel compiles to, and what holds it back", explain, add_explain,
      explain_command);
  add("tune", "Find the fastest configuration of a built-in kernel or of your own", tune, add_tune,
      tune_command);
  add("tunings", "List, export, import or clear stored tunings", tunings, add_tunings,
      tunings_command);
  add("occupancy", "Work out how many warps a multiprocessor holds, and what would raise that",
      occupancy, add_occupancy, occupancy_command);
  add("babelstream", "Run BabelStream's benchmark, with its flags and output, on any back end",
      babelstream, add_babelstream, babelstream_command);
  add("sycl-bundle", "Compile SYCL kernels ahead of time, to run where there is no compiler",
      sycl_bundle, add_sycl_bundle, sycl_bundle_command);
  add("internal-first-call", "", bench, add_bench, first_call_command)->group("");

  std::vector<const char*> arguments(argv, argv + argc);
  if (argc > 0 && apply_program_name(arguments.front(), babelstream))
    arguments.insert(arguments.begin() + 1, "babelstream");
  try {
    app.parse(static_cast<int>(arguments.size()), arguments.data());
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    refuse_usage(app, error.what());
  }
  if (!chosen) refuse_usage(app, "no command was given");
  return chosen();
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
    isotach::set_warning_handler([](std::string_view message) {
      complain(fmt::format("warning: {}", message).c_str(), exit_fine);
    });
    return run(argc, argv);
  } catch (const isotach::Error& error) {
    return complain(error.what(), exit_code_for(error.kind()));
  } catch (const std::bad_alloc&) {
    return complain("the host is out of memory; use a smaller size", exit_device_failed);
  } catch (const std::exception& error) {
    return complain(error.what(), exit_device_failed);
  }
}
