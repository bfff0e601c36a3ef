#include "measure/bench.hpp"

#include <algorithm>
#include <iterator>
#include <random>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "backends/registry.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/first_call.hpp"
#include "cli/flags.hpp"
#include "cli/records.hpp"
#include "cli/tables.hpp"

namespace isotach::cli {
namespace {

std::vector<DeviceInfo> named_devices(std::string_view names) {
  std::vector<DeviceInfo> devices;
  for (const std::string_view name : split(names, ',')) {
    DeviceInfo device = find_adapter(name).info;
    if (std::ranges::count(devices, device.id, &DeviceInfo::id) == 0)
      devices.push_back(std::move(device));
  }
  return devices;
}

std::vector<std::string> distinct_workloads(const std::vector<std::string>& named) {
  if (named.empty()) return {"gemm", "stream", "launch"};
  std::vector<std::string> workloads;
  for (const std::string& name : named) {
    if (std::ranges::count(workloads, name) == 0) workloads.push_back(name);
  }
  return workloads;
}

/// The devices that take part, baselines' included.
std::vector<DeviceInfo> devices_of(const std::vector<Hardware>& all_hardware) {
  std::vector<DeviceInfo> devices;
  for (const Hardware& hardware : all_hardware) {
    devices.insert(devices.end(), hardware.devices.begin(), hardware.devices.end());
    if (std::ranges::count(devices, hardware.reference.id, &DeviceInfo::id) == 0)
      devices.push_back(hardware.reference);
  }
  return devices;
}

struct Job {
  Problems problems;
  BenchSettings settings;
  bool machine_has_gpu = false;

  std::vector<Result> run(std::string_view workload, const Hardware& hardware) const {
    Bench bench(hardware, settings);
    if (workload == "launch") return bench.launch();
    std::vector<Result> results;
    const auto add = [&](std::vector<Result> more) {
      std::ranges::move(more, std::back_inserter(results));
    };
    for (const DType type : problems.types) {
      if (workload == "stream") {
        for (const u64 size :
             problems.sizes_or(hardware.default_stream_size(type, machine_has_gpu)))
          add(bench.stream(type, size));
        continue;
      }
      for (const GemmShape& shape :
           problems.shapes_or_cube(hardware.default_gemm_extent(machine_has_gpu))) {
        add(workload == "gemm" ? bench.gemm(type, shape)
                               : time_first_calls(hardware, settings, type, shape));
      }
    }
    return results;
  }
};

bool has(std::span<const Result> results, Status status) {
  return std::ranges::count(results, status, &Result::status) != 0;
}

/// A launch takes no type or size, so it says nothing about whether those made sense.
bool has_run_a_problem(std::span<const Result> results) {
  return std::ranges::any_of(results, [](const Result& result) {
    return result.status != Status::skipped && result.workload.type;
  });
}

/// The table may have gone unprinted, and the exit code alone does not say which row it is about.
void complain_of_faults(std::span<const Result> results) {
  for (const Result& result : results) {
    if (result.status != Status::wrong && result.status != Status::failed) continue;
    fmt::print(stderr, "isotach: {} on {}: {}: {}\n", result.workload.title(), result.device,
               name_of(result.status), result.note);
  }
}

}  // namespace

ExitCode bench_command(const BenchFlags& flags) {
  const Report report(flags.output);
  const std::string names =
      flags.devices.empty() ? environment("ISOTACH_DEVICE").value_or("") : flags.devices;
  Job job{parse_problems(flags.problem),
          {.preference = parse_preference(flags.kernel),
           .devices_are_named = !names.empty(),
           .seed = std::random_device()(),
           .on_start = [](const std::string& title) { show_progress("measuring " + title); }}};

  const std::vector<std::string> workloads = distinct_workloads(flags.workloads);
  const auto runs = [&](const char* name) { return std::ranges::count(workloads, name) != 0; };
  warn_of_unused(job.problems, runs("gemm") || runs("first-call"), runs("stream"));

  const std::vector<DeviceInfo> named =
      names.empty() ? std::vector<DeviceInfo>() : named_devices(names);
  DeviceList list = list_devices();
  job.machine_has_gpu =
      std::ranges::any_of(group_by_hardware(list.devices, list.devices), &Hardware::is_gpu);
  const std::vector<Hardware> all_hardware =
      group_by_hardware(names.empty() ? list.devices : named, list.devices);
  list.devices = devices_of(all_hardware);
  if (!names.empty()) list.unavailable.clear();

  // Tables are held back until something has run, so that a refusal leaves stdout empty.
  std::string tables = to_table(list);
  std::vector<Result> results;
  for (const std::string& workload : workloads) {
    const std::size_t first = results.size();
    for (const Hardware& hardware : all_hardware)
      std::ranges::move(job.run(workload, hardware), std::back_inserter(results));
    tables += '\n' + to_table(std::span(results).subspan(first));
    if (has_run_a_problem(results)) report.say(std::exchange(tables, {}));
  }

  if (has(results, Status::skipped) && !has_run_a_problem(results)) {
    const Result& skipped = *std::ranges::find(results, Status::skipped, &Result::status);
    throw Error(ErrorKind::unsupported, "no device can run " + skipped.workload.title(),
                skipped.note);
  }
  report.say(tables);
  Json body = to_json(list);
  body["seed"] = job.settings.seed;
  body["results"] = to_json(results);
  report.save(body, to_csv(results));
  complain_of_faults(results);
  return has(results, Status::wrong)    ? exit_wrong_result
         : has(results, Status::failed) ? exit_device_failed
                                        : exit_fine;
}

}  // namespace isotach::cli
