#include "backends/dawn/backend.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "backends/dawn/node.hpp"
#include "backends/dawn/queue.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "runtime/webgpu_rules.hpp"

namespace isotach::dawn {
namespace {

std::vector<std::string> users_toggles() {
  const std::string listed = environment("ISOTACH_DAWN_TOGGLES").value_or("");
  std::vector<std::string> toggles;
  for (const std::string_view toggle : split(listed, ',')) {
    if (!trim(toggle).empty()) toggles.emplace_back(trim(toggle));
  }
  return toggles;
}

/// The Settings of host/main.mjs.
Json settings_for(const Options& options) {
  // As they come, timestamps are in steps of 65 us, and NVIDIA has no f16.
  std::map<std::string, bool> is_on{{"timestamp_quantization", false},
                                    {"allow_unsafe_apis", !options.has_default_limits},
                                    {"vulkan_enable_f16_on_nvidia", true}};
  Json settings{{"on", Json::array()},
                {"off", Json::array()},
                {"doubtful", Json::array()},
                {"hasDefaultLimits", options.has_default_limits}};
  for (const std::vector<std::string>& toggles : {users_toggles(), options.toggles}) {
    for (const std::string& toggle : toggles) {
      const bool is_off = toggle.size() > 1 && toggle.starts_with('-');
      const std::string name = toggle.substr(is_off ? 1 : 0);
      is_on[name] = !is_off;
      settings["doubtful"].push_back(name);
    }
  }
  for (const auto& [name, on] : is_on) settings[on ? "on" : "off"].push_back(name);
  return settings;
}

MatrixUnits matrix_units_of(const Json& device) {
  if (!device.contains("matrices")) return {};
  const auto size = [&](const char* name) { return device.at("matrices").at(name).get<int>(); };
  return {size("m"), size("n"), size("k"), size("subgroupSize")};
}

Target target_of(const Json& device, const Adapter& adapter) {
  const auto count = [&](const char* limit) { return device.at(limit).get<std::uint32_t>(); };
  const auto bytes = [&](const char* limit) { return device.at(limit).get<u64>(); };
  const std::uint32_t groups = count("maxComputeWorkgroupsPerDimension");
  return {.dialect = Dialect::wgsl,
          .features = {.subgroups = device.value("subgroups", false),
                       .wgsl = WgslCompiler::tint,
                       .matrices = matrix_units_of(device)},
          .limits = {.threads_per_group = count("maxComputeInvocationsPerWorkgroup"),
                     .group_size = {count("maxComputeWorkgroupSizeX"),
                                    count("maxComputeWorkgroupSizeY"),
                                    count("maxComputeWorkgroupSizeZ")},
                     .groups = {groups, groups, groups},
                     .shared_bytes = bytes("maxComputeWorkgroupStorageSize"),
                     .buffers = std::min(count("maxStorageBuffersPerShaderStage"), most_buffers),
                     .binding_bytes = bytes("maxStorageBufferBindingSize"),
                     .buffer_bytes = std::min(bytes("maxBufferSize"), adapter.largest_buffer)},
          .vendor = device.value("vendor", "") == "nvidia" ? Vendor::nvidia : Vendor::other,
          .software = adapter.info.software};
}

class DawnDriver final : public Driver {
 public:
  DawnDriver(std::unique_ptr<ChildProcess> node, const Json& device, const Adapter& adapter)
      : target_(target_of(device, adapter)),
        bind_groups_(device.at("maxBindGroups").get<std::uint32_t>()),
        uniform_bytes_(device.at("maxUniformBufferBindingSize").get<u64>()),
        host_(std::move(node)),
        queue_(host_, device.value("timestamps", false)) {}

  Target target() const override { return target_; }

  std::unique_ptr<Allocation> allocate(u64 bytes) override {
    return std::make_unique<Memory>(host_, bytes);
  }

  // Dawn takes only source, so what is cached is up to the Vulkan driver under it.
  std::unique_ptr<Program> load(const Source& source, const CompileCache& /*cache*/) override {
    return std::make_unique<Pipeline>(host_, source);
  }

  std::unique_ptr<Program> load_module(const Module& module,
                                       const CompileCache& /*cache*/) override {
    webgpu_rules::check_slots(module, bind_groups_, uniform_bytes_);
    return std::make_unique<Pipeline>(host_, module);
  }

  Queue& queue() override { return queue_; }

 private:
  Target target_;
  std::uint32_t bind_groups_;
  u64 uniform_bytes_;
  Host host_;
  HostQueue queue_;
};

}  // namespace

std::string with_toggles(std::string compiler, std::span<const std::string> toggles) {
  if (!toggles.empty()) compiler += fmt::format(", toggles {}", fmt::join(toggles, ","));
  return compiler;
}

std::unique_ptr<Driver> open(const Adapter& adapter, const Options& options) {
  Json settings = settings_for(options);
  settings["adapter"] = adapter.info.name;
  Json device;
  std::unique_ptr<ChildProcess> node = start_node(std::move(settings), device);
  return std::make_unique<DawnDriver>(std::move(node), device, adapter);
}

std::vector<Adapter> adapters(std::span<const Adapter> natives) {
  Json survey;
  start_node(settings_for({}), survey);
  std::vector<Adapter> all;
  for (const Json& adapter : survey["adapters"]) {
    all.push_back(
        {.info = {.name = adapter.value("name", ""),
                  .software = adapter.value("software", false),
                  .driver = adapter.value("driver", ""),
                  .compiler = with_toggles(survey.value("compiler", ""), users_toggles())},
         .open = nullptr});
  }
  if (all.empty()) {
    throw Error(ErrorKind::device, "Dawn found no adapter",
                "install your GPU's Vulkan driver, or Mesa's lavapipe to run on the CPU");
  }
  webgpu_rules::identify(all, natives);

  // The package opens the first adapter whose name holds the one given, and so never a later twin.
  std::vector<Adapter> reachable;
  for (const Adapter& adapter : all) {
    const auto answers = [&](const Adapter& other) {
      return other.info.name.find(adapter.info.name) != std::string::npos;
    };
    if (&*std::ranges::find_if(all, answers) != &adapter) continue;
    reachable.push_back(adapter);
    reachable.back().open = [adapter] { return open(adapter, {}); };
  }
  return reachable;
}

}  // namespace isotach::dawn
