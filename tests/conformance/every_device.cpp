#include "conformance/every_device.hpp"

#include <map>

#include "backends/registry.hpp"
#include "conformance/random_cases.hpp"
#include "conformance/rigged_driver.hpp"
#include "support/skips.hpp"

namespace isotach::test {
namespace {

std::map<std::string, std::shared_ptr<Context>>& open_contexts() {
  static std::map<std::string, std::shared_ptr<Context>> contexts;
  return contexts;
}

/// Closes them before the process starts to exit, while their drivers are still whole.
class ContextCloser final : public testing::Environment {
 public:
  void TearDown() override { open_contexts().clear(); }
};

// NOLINTNEXTLINE(cert-err58-cpp,bugprone-throwing-static-initialization): as TEST itself does
[[maybe_unused]] const auto* const closer = testing::AddGlobalTestEnvironment(new ContextCloser);

void force_minimum(Target& target) { target = {.dialect = target.dialect}; }

void force_cramped(Target& target) {
  target.limits.groups = {3, 2, 2};
  target.limits.binding_bytes = 32 * kib;
}

std::shared_ptr<Context> open_kind(const DeviceKind& kind) {
  if (kind.limits == ForcedLimits::none) return open_device(kind.backend);
  return open_rigged(kind.backend,
                     kind.limits == ForcedLimits::minimum ? force_minimum : force_cramped)
      .context;
}

}  // namespace

std::string DeviceKind::name() const {
  if (limits == ForcedLimits::none) return backend;
  return backend + (limits == ForcedLimits::minimum ? "_minimum" : "_cramped");
}

std::ostream& operator<<(std::ostream& out, const DeviceKind& kind) { return out << kind.name(); }

void DeviceTest::SetUp() {
  const DeviceKind& kind = GetParam();
  try {
    find_adapter(kind.backend);
  } catch (const Error& missing) {
    if (kind.backend == "cuda" || kind.backend == "hip") SKIP_FOR_WANT_OF_GPU(missing.what());
    SKIP_FOR_WANT_OF_SOFTWARE(missing.what());
  }
  std::shared_ptr<Context>& shared = open_contexts()[kind.name()];
  if (!shared) shared = open_kind(kind);
  context_ = shared;
}

bool includes_sycl() { return environment("ISOTACH_TEST_SYCL").has_value(); }

std::vector<DeviceKind> every_gpu_api() {
  std::vector<DeviceKind> kinds{{"cuda"}, {"vulkan"}, {"webgpu"}, {"dawn"}, {"hip"}, {"opencl"}};
  if (includes_sycl()) kinds.push_back({"sycl"});
  return kinds;
}

std::vector<DeviceKind> for_many_kernels(std::vector<DeviceKind> kinds) {
  if (!is_long_run())
    std::erase_if(kinds, [](const DeviceKind& kind) { return kind.backend == "opencl"; });
  return kinds;
}

std::vector<DeviceKind> every_backend() {
  std::vector<DeviceKind> kinds = every_gpu_api();
  kinds.push_back({"cpu"});
  return kinds;
}

std::vector<DeviceKind> every_device() {
  std::vector<DeviceKind> kinds = every_backend();
  kinds.push_back({"vulkan", ForcedLimits::cramped});
  kinds.push_back({"webgpu", ForcedLimits::minimum});
  if (is_long_run()) kinds.push_back({"dawn", ForcedLimits::minimum});
  return kinds;
}

}  // namespace isotach::test
