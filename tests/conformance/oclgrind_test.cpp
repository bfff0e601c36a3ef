// The built-in kernels under Oclgrind, on arrays with nothing to spare. tests/CMakeLists.txt sets
// the variables that make it the OpenCL device.

#include <string>
#include <vector>

#include <gmock/gmock.h>

#include <isotach/kernel.hpp>

#include "base/system.hpp"
#include "conformance/every_device.hpp"
#include "conformance/gemm_case.hpp"
#include "conformance/stream_case.hpp"
#include "kernels/choose.hpp"

namespace isotach::test {
namespace {

using namespace lang;
using testing::HasSubstr;

constexpr Placement rows{.guard = 0};
constexpr Placement columns{.transposed = true, .guard = 0};

class Oclgrind : public DeviceTest {
 protected:
  template <class Work>
  static std::string complaints_about(const Work& work) {
    testing::internal::CaptureStderr();
    EXPECT_NO_THROW(work());
    return testing::internal::GetCapturedStderr();
  }

  template <class Case>
  void expect_clean(const Case& problem) const {
    EXPECT_EQ(complaints_about([&] { EXPECT_TRUE(is_exact(device(), problem)); }), "");
  }

  /// What an NVIDIA GPU gets for a large product, which no small one would.
  static Config gpu_config(const std::string& variant) {
    Target gpu = portable_target(Dialect::opencl);
    gpu.limits = cuda_limits();
    gpu.vendor = Vendor::nvidia;
    const GemmProblem large = packed_problem(DType::f32, {.m = 4096, .n = 4096, .k = 4096});
    return kernels::choose_kernel(gpu, large, {variant}).config;
  }
};

std::vector<DeviceKind> oclgrind_if_asked_for() {
  if (!environment("OCLGRIND_DATA_RACES")) return {};
  return {{"opencl"}};
}

RUN_ON(oclgrind_if_asked_for(), Oclgrind);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Oclgrind);

TEST_P(Oclgrind, ReportsAMissingBarrier) {
  const auto complaints = [&](bool has_barrier) {
    const Kernel reverse("reverse", {"out"}, [=](Out<u32> out) {
      group_size(8);
      const Shared<u32> staged("staged", {8});
      staged(thread_x()) = thread_x();
      if (has_barrier) barrier();
      out[thread_x()] = staged(7 - thread_x());
    });
    return complaints_about([&] {
      reverse.launch(device(), {1}, device().zeros<u32>({8}));
      device().wait();
    });
  };
  EXPECT_EQ(complaints(true), "");
  EXPECT_THAT(complaints(false), HasSubstr("data race"));
}

TEST_P(Oclgrind, ReportsAReadOfOneElementTooMany) {
  const Kernel shift("shift", {"out", "in"}, [](Out<u32> out, In<u32> in) {
    group_size(8);
    out[thread_x()] = in[thread_x() + 1];
  });
  const auto complaints = [&](u64 size) {
    return complaints_about([&] {
      shift.launch(device(), {1}, device().zeros<u32>({8}), device().zeros<u32>({size}));
      device().wait();
    });
  };
  EXPECT_EQ(complaints(9), "");
  EXPECT_THAT(complaints(8), HasSubstr("Invalid read"));
}

TEST_P(Oclgrind, FindsNoFaultInStream) {
  for (const StreamOpTraits& traits : stream_ops) {
    expect_clean(StreamCase{.op = traits.op, .size = 4099, .guard = 0});
    expect_clean(StreamCase{traits.op, 1031, DType::f64, {1, 65, 3}, {}, /*guard=*/0});
  }
  // Long enough for a second pass over the groups' sums.
  expect_clean(StreamCase{.op = StreamOp::dot, .size = 40'003, .guard = 0});
}

TEST_P(Oclgrind, FindsNoFaultInGemmHoweverItIsStored) {
  for (const Placement& a : {rows, columns}) {
    for (const Placement& b : {rows, columns}) {
      // First with scalar loads, and then with vectors.
      expect_clean(GemmCase{.m = 35, .n = 37, .k = 19, .a = a, .b = b, .c = rows});
      expect_clean(GemmCase{.m = 36, .n = 40, .k = 20, .beta = 2, .a = a, .b = b, .c = rows});
    }
  }
  expect_clean(GemmCase{5, 3, 7, /*batch=*/3, DType::f64, 2, -1, rows, rows, columns});
}

TEST_P(Oclgrind, FindsNoFaultInGemmWithTheTilesForGpus) {
  const Config config = gpu_config({});
  expect_clean(
      GemmCase{.m = 131, .n = 37, .k = 19, .a = rows, .b = rows, .c = rows, .config = config});
  expect_clean(
      GemmCase{.m = 36, .n = 132, .k = 20, .a = rows, .b = rows, .c = rows, .config = config});
}

TEST_P(Oclgrind, FindsNoFaultInTheLadder) {
  for (const GemmVariant* rung : kernels::ladder_rungs()) {
    const std::string name(rung->name());
    GemmCase ragged{.m = 35, .n = 37, .k = 19, .a = rows, .b = rows, .c = rows, .variant = name};
    expect_clean(ragged);
    ragged.n = 36;
    ragged.k = 36;
    ragged.config = gpu_config(name);
    expect_clean(ragged);
  }
}

}  // namespace
}  // namespace isotach::test
