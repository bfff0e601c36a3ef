// The kernel language's fragments, and the GEMM that is written in them.

#include <optional>
#include <vector>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "conformance/every_device.hpp"
#include "conformance/gemm_case.hpp"
#include "conformance/random_cases.hpp"
#include "kernels/choose.hpp"
#include "kernels/gemm/variants.hpp"
#include "support/errors.hpp"
#include "support/skips.hpp"
#include "unit/language_probe.hpp"

namespace isotach::test {
namespace {

using namespace lang;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr FragmentShape oblong{.m = 16, .n = 8, .k = 32, .subgroup_size = 32};

/// Each subgroup adds the product of its own A and a column-major B to its own C, and leaves the
/// result transposed. `start` is filled in below the last of them.
template <Half T>
void multiply(FragmentShape shape, In<T> a, In<Vec<T, 4>> b, InOut<f32> c, Val<f32> start) {
  group_size(2 * shape.subgroup_size);
  fragment_shape(shape);
  LET(first) = subgroup_index() * (shape.m * shape.n);
  FragmentA<T> left("left");
  FragmentB<T> right("right");
  FragmentC sums("sums");
  left.load(a[subgroup_index() * (shape.m * shape.k)], shape.k);
  right.load(b[0], shape.k / 4, Major::column);
  sums.load(c[first], shape.n);
  sums.multiply_add(left, right);
  barrier();
  sums.store(c[first], shape.m, Major::column);
  sums.fill(start);
  sums.store(c[first + 2 * shape.m * shape.n], shape.n);
  // The validation layer sees no access by a fragment, and then reports a hazard on its buffer.
  IF (thread_x() == 0) c[4 * shape.m * shape.n] = a[0] + b[0][0];
}

template <Half T>
Kernel multiplier(FragmentShape shape) {
  return {"multiply", {"a", "b", "c", "start"}, multiply<T>, shape};
}

void expect_rejected(std::string_view phrase, const Statements& statements) {
  const auto shaped = [&](const Probe& k) {
    fragment_shape(oblong);
    statements(k);
  };
  EXPECT_TRUE(fails_with([&] { probe(shaped); }, ErrorKind::compile, {"kernel probe", phrase}));
}

TEST(LanguageFragments, PrintAsCooperativeMatrices) {
  const std::string text = multiplier<bf16>(oblong).source(Dialect::glsl);
  for (const char* line : {"#extension GL_EXT_bfloat16 : require",
                           "coopmat<bfloat16_t, gl_ScopeSubgroup, 16, 32, gl_MatrixUseA> left;",
                           "coopmat<bfloat16_t, gl_ScopeSubgroup, 32, 8, gl_MatrixUseB> right;",
                           "coopmat<float, gl_ScopeSubgroup, 16, 8, gl_MatrixUseAccumulator> sums;",
                           "coopMatLoad(right, b, 0u, 8u, gl_CooperativeMatrixLayoutColumnMajor);",
                           "sums = coopMatMulAdd(left, right, sums);"}) {
    EXPECT_THAT(text, HasSubstr(line));
  }
}

TEST(LanguageFragments, PrintColumnsFirstInWgsl) {
  const auto kernel =
      detail::trace("multiply", {"a", "b", "c", "start"}, std::function(multiply<f16>), oblong);
  const Source source = print(*kernel, Dialect::wgsl,
                              {.subgroups = true,
                               .wgsl = WgslCompiler::tint,
                               .matrices = {.m = 16, .n = 8, .k = 32, .subgroup_size = 32}});
  EXPECT_EQ(source.subgroup_size, 32);
  for (const char* line : {"@subgroup_size(32)", "var left: subgroup_matrix_left<f16, 32, 16>;",
                           "var right: subgroup_matrix_right<f16, 8, 32>;",
                           "subgroupMatrixStore<col_major>(&c, first, sums, 16u);"}) {
    EXPECT_THAT(source.text, HasSubstr(line));
  }
}

TEST(LanguageFragments, AreRefusedByOtherDialects) {
  for (const Dialect dialect : all_dialects) {
    if (dialect == Dialect::glsl) continue;
    EXPECT_TRUE(fails_with([&] { multiplier<f16>(oblong).source(dialect); }, ErrorKind::unsupported,
                           {"fragments of 16x8x32 f16 in subgroups of 32", name_of(dialect)}));
  }
}

TEST(LanguageFragments, ALoadStaysAheadOfAStoreOfOne) {
  const auto statements = [](const Probe& k) {
    fragment_shape(oblong);
    const FragmentC sums("sums");
    const Val<u32> before = k.data[0];
    sums.store(k.data[0], 8);
    k.out[0] = cast<f32>(before);
  };
  EXPECT_THAT(lines_of(statements, Dialect::glsl),
              ElementsAre(HasSubstr("coopmat"), "const uint t0 = data[0u];",
                          HasSubstr("coopMatStore"), "out_[0u] = float(t0);"));
}

TEST(LanguageFragments, NeedOneShapeThatFitsTheGroup) {
  const auto is_rejected = [](std::string_view phrase, const Statements& statements) {
    return fails_with([&] { probe(statements); }, ErrorKind::compile, {phrase});
  };
  EXPECT_TRUE(is_rejected("before the shape", [](const Probe&) { const FragmentC sums("sums"); }));
  EXPECT_TRUE(is_rejected("before the shape", [](const Probe&) { subgroup_index(); }));
  EXPECT_TRUE(is_rejected("are 0x0x0", [](const Probe&) { fragment_shape({}); }));
  EXPECT_TRUE(is_rejected("subgroups of 64", [](const Probe&) { fragment_shape({8, 8, 8, 64}); }));
  expect_rejected("called twice", [](const Probe&) { fragment_shape(oblong); });
}

TEST(LanguageFragments, AreUniform) {
  expect_rejected("a fragment is inside an IF", [](const Probe&) {
    FragmentC sums("sums");
    IF (subgroup_index() == 0) sums.fill(0);
  });
  expect_rejected("sums is given a value that may differ", [](const Probe& k) {
    VAR(first) = 0U;
    IF (thread_x() == 0) first = 128;
    FragmentC("sums").load(k.in[first], 8);
  });
  expect_rejected("sums is given a value that may differ",
                  [](const Probe& k) { FragmentC("sums").fill(k.in[subgroup_lane()]); });
}

TEST(LanguageFragments, MoveOnlyThroughSuitableArrays) {
  expect_rejected("an element of a flat array",
                  [](const Probe& k) { FragmentC("c").load(k.s, 8); });
  expect_rejected("an element of a flat array",
                  [](const Probe&) { FragmentC("c").load(Shared<f32>("tile", {16, 8})(0, 0), 8); });
  expect_rejected("a holds f16, and in holds f32",
                  [](const Probe& k) { FragmentA<f16>("a").load(k.in[0], 32); });
  expect_rejected("16-bit InOut buffer halves",
                  [](const Probe&) { FragmentA<f16>("a").load(InOut<f16>("halves")[0], 32); });
  expect_rejected("the Out buffer out is read",
                  [](const Probe& k) { FragmentC("c").load(k.out[0], 8); });
  expect_rejected("an index of 2", [](const Probe& k) { FragmentC("c").load(k.in[2], 8); });
  expect_rejected("a stride of 9", [](const Probe& k) { FragmentC("c").load(k.in[0], 9); });
  expect_rejected("both atomics and fragments", [](const Probe& k) {
    FragmentC("c").store(k.data[0], 8);
    atomic_add(k.data[0], 1);
  });
}

class Matrices : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    const std::optional<FragmentShape> found = Kernel::fragment_shape(device());
    if (!found && is_hardware_gpu()) SKIP_FOR_WANT_OF_GPU("this one has no matrix units");
    if (!found) SKIP_FOR_WANT_OF_SOFTWARE("a lavapipe and a shaderc with cooperative matrices");
    shape_ = found.value_or(FragmentShape{});
  }

  FragmentShape shape() const { return shape_; }
  bool has_bf16() const { return Kernel::fragment_shape(device(), DType::bf16).has_value(); }

  template <Half T>
  void check_product() const {
    const auto m = narrow<std::size_t>(shape_.m);
    const auto n = narrow<std::size_t>(shape_.n);
    const auto k = narrow<std::size_t>(shape_.k);
    Random random(1);
    const auto draw = [&](std::size_t count) {
      std::vector<T> values(count);
      for (T& value : values) value = T(static_cast<f32>(random.below(200)) - 100);
      return values;
    };
    const std::vector<T> a = draw(2 * m * k);
    const std::vector<T> b = draw(n * k);
    std::vector<f32> c(4 * m * n + 1);
    std::vector<f32> expected(c.size(), 0.5F);
    expected.back() = f32(a[0]) + f32(b[0]);
    for (std::size_t row = 0; row < 2 * m; ++row) {
      for (std::size_t j = 0; j < n; ++j) {
        f32 sum = c[row * n + j] = static_cast<f32>(random.below(1000));
        for (std::size_t p = 0; p < k; ++p) sum += f32(a[row * k + p]) * f32(b[j * k + p]);
        expected[row / m * m * n + j * m + row % m] = sum;
      }
    }
    const Array<f32> result = device().template upload<f32>(c);
    multiplier<T>(shape_).launch(device(), {1}, device().template upload<T>(a),
                                 device().template upload<T>(b), result, 0.5F);
    EXPECT_EQ(result.to_host(), expected);
  }

 private:
  FragmentShape shape_;
};

RUN_ON((std::vector<DeviceKind>{{"vulkan"}, {"dawn"}}), Matrices);

TEST_P(Matrices, FragmentsAreMultiplied) {
  check_product<f16>();
  if (has_bf16()) return check_product<bf16>();
  EXPECT_TRUE(fails_with([&] { check_product<bf16>(); }, ErrorKind::unsupported, {"bf16 in"}));
}

TEST_P(Matrices, AnotherShapeIsRefusedByName) {
  const Array<f32> c = device().zeros<f32>({1024});
  const Array<f16> a = device().zeros<f16>({1024});
  EXPECT_TRUE(fails_with([&] { multiplier<f16>(oblong).launch(device(), {1}, a, a, c, 0.0F); },
                         ErrorKind::unsupported,
                         {"16x8x32 f16", fmt::format("{}x{}x", shape().m, shape().n)}));
}

TEST_P(Matrices, GemmUsesThemWhereTheyTakeItsType) {
  const auto chosen = [&](DType type) {
    const GemmProblem problem = packed_problem(type, {.m = 1024, .n = 1024, .k = 1024});
    return kernels::choose_untuned(target(), problem, {}).variant->name();
  };
  EXPECT_EQ(chosen(DType::f16), "matrix");
  EXPECT_EQ(chosen(DType::bf16), has_bf16() ? "matrix" : "tiled");
  EXPECT_EQ(chosen(DType::f32), "tiled");
}

/// Each operand's rows start and end on multiples of `unit`, which decides the width of its loads.
void redraw(GemmCase& gemm, Random& random, u64 unit) {
  const auto extent = [&](const char* tile, u64 most_tiles) {
    return round_up(1 + random.below(most_tiles * narrow<u64>(gemm.config.at(tile))), unit);
  };
  gemm.m = extent("tile_m", random.one_of<u64>({1, 2, 11}));  // more than a band of groups
  gemm.n = extent("tile_n", 3);
  gemm.k = extent("tile_k", random.one_of<u64>({1, 5}));
  if (gemm.config.at("slices") > 1) gemm.k += 32;  // which is too deep for one slice
  gemm.batch = 1 + random.below(2);
  for (Placement* operand : {&gemm.a, &gemm.b, &gemm.c}) {
    operand->offset = unit * (2 * random.below(40) + 1);  // never better, or it is another kernel
    operand->line_gap = unit * random.below(4);
    operand->batch_gap = unit * random.below(4);
    operand->repeated = operand != &gemm.c && random.one_in(4);
    operand->guard = random.one_of<u64>({0, 8});
  }
  gemm.alpha = random.one_of({1.0, -1.0, 0.5});
}

TEST_P(Matrices, GemmIsExactForEveryAlignmentAtRandomPoints) {
  const GemmVariant& variant = kernels::matrix_gemm();
  std::vector<GemmCase> cases;
  u64 nth = 0;
  for_random_cases(GetParam().backend == "vulkan" ? 4 : 1, [&](Random& random) {
    // Each width of load meets both ways that an operand can lie, and a long run all four pairs.
    GemmCase gemm{.type = has_bf16() && random.one_in(2) ? DType::bf16 : DType::f16,
                  .beta = random.one_of({0.0, 2.0}),
                  .a = {.transposed = (nth + nth / 4) % 2 == 0},
                  .b = {.transposed = (nth + nth / 4 + nth / 8) % 2 == 0},
                  .variant = "matrix",
                  .wide_result = random.one_in(2)};
    const u64 unit = u64{1} << (nth++ % 4);
    gemm.config = random.point_of(variant.space(), [&](const Config& config) {
      return !variant.check(target(), problem_of(gemm), config) && config.at("slices") <= 2 &&
             compiles_quickly(target(), config);
    });
    for (int i = 0; i < 6; ++i) {
      redraw(gemm, random, unit);
      cases.push_back(gemm);
    }
  });
  EXPECT_TRUE(are_exact(device(), cases));
}

}  // namespace
}  // namespace isotach::test
