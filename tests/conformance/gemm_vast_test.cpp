// GEMM on operands of over 2^31 elements.

#include <algorithm>
#include <vector>

#include "conformance/elements.hpp"
#include "conformance/gemm_case.hpp"
#include "conformance/gemm_types.hpp"
#include "kernels/gemm/run.hpp"
#include "support/skips.hpp"

namespace isotach::test {
namespace {

class VastOperands : public GemmTypes {
 protected:
  /// All is 0 but the far corners of the last matrices, which an index that wraps would miss.
  void check_far_corner(const GemmShape& shape) const {
    if (device().info().memory_bytes < 10 * gib) SKIP_FOR_WANT_OF_GPU("it takes 10 GiB");
    const GemmProblem problem = packed_problem(DType::bf16, shape);
    const auto zeros = [&](const Strided& layout) {
      const View view = allocated(context().shared_from_this(),
                                  {.type = DType::bf16, .rank = 3, .layout = layout});
      view.buffer->clear();
      return view;
    };
    const View a = zeros(problem.a);
    const View b = zeros(problem.b);
    const View c = zeros(problem.c);
    const std::vector<f32> a_values = small_integers<f32>(side * side, 1);
    const std::vector<f32> b_values = small_integers<f32>(side * side, 2);
    corner_of(a).write(small_integers<bf16>(side * side, 1));
    corner_of(b).write(small_integers<bf16>(side * side, 2));
    std::vector<bf16> wanted;
    const TrueProduct truth = true_product(a_values, b_values, side);
    for (const f64 sum : truth.sums) wanted.emplace_back(static_cast<f32>(sum));

    for (const std::string& variant : variants_for(problem)) {
      corner_of(c).write(std::vector(side * side, poison<bf16>));
      run_gemm(a, b, c, {}, {variant});
      EXPECT_TRUE(same_elements(corner_of(c).to_host(), wanted)) << fmt::format(
          "by {}, for {} of {}x{}x{}", variant, shape.batch, shape.m, shape.n, shape.k);
    }
  }

 private:
  static constexpr u64 side = 8;

  static Array<bf16> corner_of(View view) {
    view.layout = some_matrices(view.layout, view.layout.batch - 1, 1);
    return Array<bf16>(view).block(view.layout.rows - side, view.layout.columns - side, side, side);
  }
};

// The other APIs have no buffers so large.
RUN_ON((std::vector<DeviceKind>{{"cuda"}, {"hip"}}), VastOperands);

constexpr u64 many_lines = (u64{1} << 19U) + 40;

TEST_P(VastOperands, AMayHaveOverTwoToTheThirtyOneElements) {
  check_far_corner({.m = many_lines, .n = 24, .k = 4104});
}

TEST_P(VastOperands, SoMayB) { check_far_corner({.m = 8, .n = many_lines, .k = 4104}); }

TEST_P(VastOperands, SoMayOneThatIsNotAligned) {
  check_far_corner({.m = 24, .n = many_lines, .k = 4103, .transpose_b = true});
}

TEST_P(VastOperands, SoMayC) { check_far_corner({.m = 46400, .n = 46408, .k = 16}); }

TEST_P(VastOperands, SoMayABatch) {
  check_far_corner({.m = 128, .n = 8, .k = 256, .batch = 70'000});
}

}  // namespace
}  // namespace isotach::test
