#pragma once

#include <cstdint>
#include <memory>
#include <ostream>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include <isotach/isotach.hpp>

#include "runtime/context.hpp"

// One suite serves every back end:
//
//     using Upload = DeviceTest;
//     RUN_ON_EVERY_BACKEND(Upload);
//
//     TEST_P(Upload, KeepsTheShape) { EXPECT_EQ(device().zeros<f32>({2, 3}).size(), 6); }
namespace isotach::test {

/// Limits that a device is made to report in place of its own.
enum class ForcedLimits : std::uint8_t {
  none,
  /// The least that WebGPU promises, on what claims to be hardware: no f64 and no subgroups. Under
  /// it a software device runs the configurations that are meant for real GPUs.
  minimum,
  /// Bindings and group counts so small that modest problems are split along every axis.
  cramped,
};

struct DeviceKind {
  std::string backend;
  ForcedLimits limits = ForcedLimits::none;

  /// "vulkan" or "vulkan_cramped"
  std::string name() const;
};

std::ostream& operator<<(std::ostream& out, const DeviceKind& kind);

/// Runs on the first device of a back end, and skips if there is none. Tests in one process share
/// the open device, and so its compiled kernels.
class DeviceTest : public testing::TestWithParam<DeviceKind> {
 protected:
  void SetUp() override;

  Device device() const { return Device(context_); }
  Context& context() const { return *context_; }
  const Target& target() const { return context_->target(); }

  /// The truth, whatever the target claims.
  bool is_hardware_gpu() const { return target().dialect && !context_->info().software; }

 private:
  std::shared_ptr<Context> context_;
};

/// Each new kernel costs SYCL seconds, so it joins the others only under ISOTACH_TEST_SYCL.
bool includes_sycl();

std::vector<DeviceKind> every_gpu_api();
std::vector<DeviceKind> every_backend();
std::vector<DeviceKind> every_device();

/// For a suite that compiles many kernels. PoCL is slow at that, so opencl joins only a long run.
std::vector<DeviceKind> for_many_kernels(std::vector<DeviceKind> kinds);

}  // namespace isotach::test

#define RUN_ON(kinds, Suite) \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(kinds), testing::PrintToStringParamName())

/// Every back end that takes printed kernels.
#define RUN_ON_EVERY_GPU_API(Suite) RUN_ON(::isotach::test::every_gpu_api(), Suite)

/// Those and the CPU.
#define RUN_ON_EVERY_BACKEND(Suite) RUN_ON(::isotach::test::every_backend(), Suite)

/// Those and the devices with forced limits.
#define RUN_ON_EVERY_DEVICE(Suite) RUN_ON(::isotach::test::every_device(), Suite)
