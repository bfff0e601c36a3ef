// CUDA source is compiled here with no GPU, so that CI finds what NVRTC would refuse.

#include <memory>
#include <set>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "backends/cuda/nvrtc.hpp"
#include "conformance/language_kernels.hpp"
#include "kernels/choose.hpp"
#include "support/errors.hpp"
#include "support/skips.hpp"

namespace isotach::test {
namespace {

class CudaSource : public testing::Test {
 protected:
  void SetUp() override {
    try {
      nvrtc_ = std::make_unique<cuda::Nvrtc>(90);
    } catch (const Error& error) {
      SKIP_FOR_WANT_OF_SOFTWARE(error.what());
    }
  }

  std::string compile(const std::string& text) const {
    return nvrtc_->compile({.name = "tested", .text = text});
  }

  void expect_compiles(const std::vector<Kernel>& kernels) const {
    for (const Kernel& kernel : kernels) {
      const std::string text = kernel.source(Dialect::cuda);
      EXPECT_NO_THROW(compile(text)) << text;
    }
  }

  template <class Problem>
  void expect_plan_compiles(const Problem& problem) {
    const Target target = portable_target(Dialect::cuda);
    const Plan plan = kernels::choose_kernel(target, problem, {}).build(target, problem);
    ASSERT_FALSE(plan.steps.empty());
    for (const Step& step : plan.steps) {
      const Source& source = *std::get<std::shared_ptr<const Source>>(step.work);
      if (!compiled_.insert(source.text).second) continue;
      // The driver finds the kernel by this name, so it must be there unmangled.
      EXPECT_THAT(nvrtc_->compile(source), testing::HasSubstr(source.entry)) << source.name;
    }
  }

  /// Beta only changes the last stores, so it varies with the transposes and adds no compiles.
  void expect_gemms_compile(DType type) {
    for (const bool is_aligned : {true, false}) {
      for (const bool transpose_a : {false, true}) {
        for (const bool transpose_b : {false, true}) {
          const u64 size = is_aligned ? 1024 : 1023;
          GemmProblem problem =
              packed_problem(type, {size, size, size, 1, transpose_a, transpose_b});
          problem.reads_c = transpose_a != transpose_b;
          expect_plan_compiles(problem);
        }
      }
    }
  }

 private:
  std::unique_ptr<cuda::Nvrtc> nvrtc_;
  std::set<std::string> compiled_;
};

TEST_F(CudaSource, OfArithmeticCompiles) { expect_compiles(arithmetic_kernels()); }
TEST_F(CudaSource, OfHalvesCompiles) { expect_compiles(half_kernels()); }
TEST_F(CudaSource, OfRandomProgramsCompiles) { expect_compiles(random_kernels()); }
TEST_F(CudaSource, OfLiteralsAndNamesCompiles) { expect_compiles(spelling_kernels()); }
TEST_F(CudaSource, OfStatementsCompiles) { expect_compiles(statement_kernels()); }
TEST_F(CudaSource, OfF32GemmCompiles) { expect_gemms_compile(DType::f32); }
TEST_F(CudaSource, OfF64GemmCompiles) { expect_gemms_compile(DType::f64); }

TEST_F(CudaSource, OfGemmWithNoProductCompiles) {
  for (const DType type : {DType::f32, DType::f64}) {
    for (const bool reads_c : {false, true}) {
      GemmProblem problem = packed_problem(type, {100, 100, 100});
      problem.has_product = false;
      problem.reads_c = reads_c;
      expect_plan_compiles(problem);
    }
  }
}

TEST_F(CudaSource, OfStreamCompiles) {
  for (const DType type : {DType::f32, DType::f64}) {
    // The odd size leaves a tail that is no whole vector.
    for (const StreamOpTraits& traits : stream_ops) {
      expect_plan_compiles(StreamProblem{type, traits.op, (u64{1} << 22U) + 1});
    }
  }
}

TEST_F(CudaSource, ThatIsWrongGivesTheLog) {
  EXPECT_TRUE(fails_with([&] { compile("\n__global__ void f() { no_such_name = 1; }"); },
                         ErrorKind::compile, {"kernel tested", "tested.cu(2)", "no_such_name"}));
}

}  // namespace
}  // namespace isotach::test
