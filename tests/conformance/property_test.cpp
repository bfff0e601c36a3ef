// GEMM and STREAM are exact for random shapes, placements and configurations.

#include <algorithm>

#include "conformance/every_device.hpp"
#include "conformance/gemm_case.hpp"
#include "conformance/random_cases.hpp"
#include "conformance/stream_case.hpp"
#include "kernels/choose.hpp"

namespace isotach::test {
namespace {

/// Compiling is what takes time, so each case settles what a kernel's text depends on, and then
/// runs that kernel on this many problems.
constexpr int problems_per_kernel = 8;

/// 0, 1, a prime, or within one of a multiple of a tile.
u64 awkward_extent(Random& random, u64 tile) {
  if (random.one_in(16)) return 0;
  if (random.one_in(3)) return random.one_of<u64>({1, 2, 3, 5, 7, 13, 37, 67, 101});
  return std::min<u64>(tile * (1 + random.below(2)), 256) + random.below(3) - 1;
}

Placement random_orientation(Random& random) {
  return {.layout = random.one_of({Layout::row_major, Layout::column_major}),
          .transposed = random.one_in(2)};
}

/// New sizes, offsets, strides and scalars, all but the last multiples of `unit`.
void redraw(GemmCase& gemm, Random& random, const Config& tiles, u64 unit) {
  const auto extent = [&](const char* block) {
    return round_up(awkward_extent(random, narrow<u64>(tiles.at(block))), unit);
  };
  gemm.m = extent("block_m");
  gemm.n = extent("block_n");
  gemm.k = extent("block_k");
  gemm.batch = random.one_in(3) ? std::optional(random.below(5)) : std::nullopt;
  for (Placement* operand : {&gemm.a, &gemm.b, &gemm.c}) {
    operand->offset = unit * random.below(80);
    operand->line_gap = unit * random.below(4);
    operand->batch_gap = unit * random.below(4);
    operand->repeated = operand != &gemm.c && random.one_in(4);
  }
  gemm.alpha = random.one_of({1.0, 1.0, -1.0, 2.0, 0.5, -3.0, 0.25, 0.0});
  if (gemm.beta != 0) gemm.beta = random.one_of({1.0, -1.0, 2.0, 0.5});
}

class Property : public DeviceTest {
 protected:
  DType random_type(Random& random) const {
    return random.one_in(3) && device().supports(DType::f64) ? DType::f64 : DType::f32;
  }

  void check_gemm(Random& random, DType type, const Config& config) const {
    const Config tiles = kernels::choose_kernel(target(), small_gemm(type),
                                                {std::string(general_gemm().name()), config})
                             .config;
    GemmCase gemm{.type = type,
                  .beta = random.one_of({0.0, 1.0}),
                  .a = random_orientation(random),
                  .b = random_orientation(random),
                  .c = random_orientation(random),
                  .config = config};
    const u64 unit = random.one_of<u64>({1, 1, 2, 4, 4});  // which vector loads it allows
    for (int i = 0; i < problems_per_kernel; ++i) {
      redraw(gemm, random, tiles, unit);
      ASSERT_TRUE(is_exact(device(), gemm));
    }
  }

  template <class Problem>
  Config random_config(Random& random, const Variant<Problem>& variant,
                       const Problem& problem) const {
    return random.point_of(variant.space(), [&](const Config& config) {
      return !variant.check(target(), problem, config) &&
             (is_long_run() || compiles_quickly(config));
    });
  }

  /// The one that takes any problem. gemm_variants_test.cpp has the others.
  const GemmVariant& general_gemm() const {
    return *kernels::ordinary_variants(target(), small_gemm(DType::f32)).back();
  }

  /// A GPU's time is dear, and its compilers are slow.
  u64 gemm_kernels() const { return is_hardware_gpu() ? 3 : 8; }

  static GemmProblem small_gemm(DType type) {
    return packed_problem(type, {.m = 100, .n = 100, .k = 100});
  }
};

RUN_ON(for_many_kernels(every_device()), Property);

TEST_P(Property, GemmIsExactByDefault) {
  for_random_cases(gemm_kernels(),
                   [&](Random& random) { check_gemm(random, random_type(random), {}); });
}

TEST_P(Property, GemmIsExactInEveryLegalConfiguration) {
  for_random_cases(gemm_kernels(), [&](Random& random) {
    const DType type = random_type(random);
    check_gemm(random, type, random_config(random, general_gemm(), small_gemm(type)));
  });
}

TEST_P(Property, StreamIsExactInEveryLegalConfiguration) {
  for_random_cases(is_hardware_gpu() ? 6 : 16, [&](Random& random) {
    // Dot has a variant to itself, and so gets more than its share.
    StreamCase stream{.op = random.one_in(3) ? StreamOp::dot : stream_ops.at(random.below(5)).op,
                      .type = random_type(random)};
    const StreamProblem problem{.type = stream.type, .op = stream.op};
    stream.config =
        random_config(random, *kernels::variants_for(target(), problem).front(), problem);
    for (int i = 0; i < problems_per_kernel; ++i) {
      stream.size = random.below(u64{2} << random.below(16));
      const u64 unit = random.one_of<u64>({1, 4});
      for (u64& offset : stream.offsets) offset = unit * random.below(80);
      ASSERT_TRUE(is_exact(device(), stream));
    }
  });
}

}  // namespace
}  // namespace isotach::test
