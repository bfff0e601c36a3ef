// Plans device/small.cuh.

#include <array>
#include <cmath>

#include <fmt/format.h>

#include "base/text.hpp"
#include "kernels/estimates.hpp"
#include "kernels/gemm/cuda/thin.hpp"

namespace isotach::kernels::cuda {
namespace thin {
namespace {

/// The least that a tile has of each extent on the tensor cores.
constexpr u64 mma_side = 16;

constexpr std::array fills{0, 1, 2, 3, 4};

/// A configuration, in the kernel's terms.
struct Tiles {
  Tiles(const Product& product, const Config& config)
      : element_bytes(size_of(product.a.type)),
        sum_bytes(size_of(product.sum_type())),
        threads(32 * value_of(config, "warps")),
        m(value_of(config, "tile_m")),
        n(value_of(config, "tile_n")),
        k(value_of(config, "tile_k")),
        stages(value_of(config, "stages")),
        uses_mma(element_bytes == 2 && std::min({m, n, k}) >= mma_side) {
    // A worker's part is as square as the tile allows.
    const u64 lanes = uses_mma ? 32 : 1;
    const u64 area = value_of(config, "sums") * lanes;
    const u64 side = u64{1} << (std::countr_zero(area) / 2);
    part_n = std::min(n, area / std::min(m, side));
    part_m = std::min(m, area / part_n);
    tile_threads = m / part_m * (n / part_n) * lanes;

    // A tile is copied for the other threads: along k if that is long, and then along the batch.
    const u64 copies = threads / tile_threads;
    const u64 step = uses_mma ? mma_side : std::min<u64>(chunk_bytes / element_bytes, 4);
    ways = stages == 1 ? 1 : std::clamp<u64>(copies, 1, k / step);
    matrices = copies / ways;
  }

  u64 blocks(const Product& product) const {
    return ceil_div(product.m(), m) * ceil_div(product.n(), n) * product.slices *
           ceil_div(product.batch(), matrices);
  }

  u64 stage_bytes() const {
    const auto bytes = [&](u64 side) { return round_up(matrices * side * k * element_bytes, 128); };
    return bytes(m) + bytes(n);
  }

  u64 shared_bytes() const {
    return std::max(stages * stage_bytes(), matrices * ways * m * (n * sum_bytes + chunk_bytes));
  }

  u64 element_bytes;
  u64 sum_bytes;
  u64 threads;
  u64 m;
  u64 n;
  u64 k;
  u64 stages;
  bool uses_mma;
  u64 part_m;
  u64 part_n;
  u64 tile_threads;
  u64 ways;
  u64 matrices;  ///< 0 if the block has fewer threads than a tile needs.
};

/// A rough time with k cut to `fill` each multiprocessor, in cycles. The rates are an H100's, to a
/// multiprocessor, and only their ratios matter.
double cycles(const Target& target, const Product& product, const Tiles& tiles, int fill) {
  constexpr double bytes_when_all_read = 14;
  constexpr double bytes_at_most = 28;
  constexpr double products_in_f32 = 90;
  constexpr double starting_a_block = 500;
  constexpr double adding_slices = 6000;

  const u64 all_turns = ceil_div(product.k(), tiles.k);
  const u64 slices = slices_to_fill(target, tiles.blocks(product), narrow<u64>(fill));
  const u64 turns = ceil_div(all_turns, slices);
  const u64 blocks = tiles.blocks(product) * ceil_div(all_turns, turns);
  const double waves = real(blocks) / real(multiprocessors(target));

  const double bytes = real(turns * tiles.stage_bytes());
  const double products =
      tiles.uses_mma ? 0 : real(turns * tiles.m * tiles.n * tiles.k * tiles.sum_bytes / 4);
  const double block = std::max(bytes / bytes_at_most, products / products_in_f32);
  const double longer = real(std::max(tiles.m, tiles.n)) / real(tiles.m + tiles.n);
  return std::max(waves * bytes * longer / bytes_when_all_read,
                  std::ceil(waves) * (block + starting_a_block)) +
         (turns < all_turns ? adding_slices : 0);
}

/// What both heuristics start from.
struct Sides {
  explicit Sides(const Product& product)
      : shorter(std::min(product.m(), product.n())),
        longer(std::max(product.m(), product.n())),
        wants_mma(size_of(product.a.type) == 2 && std::min(longer, product.k()) > mma_side / 2),
        least(wants_mma ? mma_side : 4),
        short_tile(covering(shorter, least, 64)),
        is_tall(product.m() > product.n()),
        long_along_k(is_tall ? product.a_along_k() : product.b_along_k()),
        is_shallow(product.k() * size_of(product.a.type) <= 256) {}

  Config tile(u64 most_long, u64 depth) const {
    const u64 long_tile = covering(longer, least, most_long);
    return {{"tile_m", narrow<int>(is_tall ? long_tile : short_tile)},
            {"tile_n", narrow<int>(is_tall ? short_tile : long_tile)},
            {"tile_k", narrow<int>(depth)}};
  }

  u64 shorter;
  u64 longer;
  bool wants_mma;
  u64 least;
  u64 short_tile;
  bool is_tall;
  bool long_along_k;  ///< Whether the larger operand is.
  bool is_shallow;    ///< A pipeline would end before it had filled.
};

/// For a short k or a large batch: small blocks, of which some load while others multiply.
Config unpipelined(const Product& product) {
  const Sides sides(product);
  Config config = sides.tile(std::clamp<u64>(8 * kib / size_of(product.a.type) / sides.short_tile,
                                             64, sides.wants_mma ? 128 : 256),
                             covering(product.k(), sides.least, sides.wants_mma ? 64 : 32));
  config.insert({{"stages", 1}, {"warps", 2}, {"sums", sides.longer <= 32 ? 16 : 32}, {"fill", 0}});
  config["warps"] = narrow<int>(covering(Tiles(product, config).tile_threads / 32, 2, 8));
  while (config["tile_k"] > 16 && Tiles(product, config).stage_bytes() > 32 * kib)
    config["tile_k"] /= 2;
  return config;
}

/// For a long k: a few blocks to a multiprocessor, each with some tens of KiB in flight. The tile
/// is longer where that gives longer runs of memory, or more use of each value.
Config pipelined(const Target& target, const Product& product) {
  const Sides sides(product);
  const bool is_busy = !sides.wants_mma && sides.short_tile >= 32;
  const u64 long_tile = sides.wants_mma ? (sides.long_along_k ? 32 : 128) : (is_busy ? 128 : 64);
  Config config = sides.tile(long_tile, covering(product.k(), sides.least, 512));
  config.insert({{"stages", 3},
                 {"warps", product.a.type == DType::f32 && sides.short_tile == 16 ? 8 : 4},
                 {"sums", is_busy && product.a.type != DType::f64 ? 64 : 32}});
  config["warps"] =
      narrow<int>(covering(Tiles(product, config).tile_threads / 32, value_of(config, "warps"), 8));
  const auto with_room = [&](u64 bytes) {
    Config fitted = config;
    const u64 room = std::min(bytes, target.limits.dynamic_shared_bytes);
    while (fitted["tile_k"] > 16 && Tiles(product, fitted).shared_bytes() > room)
      fitted["tile_k"] /= 2;
    while (fitted["warps"] > 1 && Tiles(product, fitted).matrices > 1) fitted["warps"] /= 2;
    return fitted;
  };

  // Ordinary arithmetic needs the warps of three blocks, if there are as many. The tensor cores do
  // not, and memory is faster for the long runs of one deep stage.
  constexpr u64 room_alone = 160 * kib;
  const u64 room_in_company = sides.wants_mma ? room_alone : 72 * kib;
  const Tiles tiles(product, with_room(room_in_company));
  const int fill =
      std::ranges::min(fills, {}, [&](int some) { return cycles(target, product, tiles, some); });
  config["fill"] = fill;
  const bool is_alone = fill <= 1 && tiles.blocks(product) <= multiprocessors(target);
  return with_room(is_alone ? room_alone : room_in_company);
}

Kernel kernel_for(const Product& product, const Tiles& tiles) {
  // Whether other blocks read the same tile of an operand, and soon.
  const auto is_reused = [&](const Matrices& operand, bool has_neighbours) {
    return tiles.stages == 1 && (has_neighbours || operand.distinct() < product.batch());
  };
  Kernel kernel{"small", narrow<u32>(tiles.threads), tiles.shared_bytes()};
  kernel.define(product)
      .define("uses_mma", tiles.uses_mma)
      .define("has_one_turn", product.k() <= tiles.k)
      .define("a_is_reused", is_reused(product.a, product.n() > tiles.n))
      .define("b_is_reused", is_reused(product.b, product.m() > tiles.m));
  for (const auto& [constant, value] : {std::pair{"tile_m", tiles.m},
                                        {"tile_n", tiles.n},
                                        {"tile_k", tiles.k},
                                        {"stages", tiles.stages},
                                        {"part_m", tiles.part_m},
                                        {"part_n", tiles.part_n},
                                        {"ways", tiles.ways},
                                        {"matrices", tiles.matrices},
                                        {"a_alignment", alignment_of(product.a)},
                                        {"b_alignment", alignment_of(product.b)},
                                        {"c_alignment", alignment_of(product.c)}}) {
    kernel.define(constant, narrow<int>(value));
  }
  return kernel;
}

class Small final : public CudaGemm {
 public:
  std::string_view name() const override { return "small"; }

  Space space() const override {
    const std::vector sides{4, 8, 16, 32, 64, 128, 256};
    return {{"tile_m", sides},
            {"tile_n", sides},
            {"tile_k", {4, 8, 16, 32, 64, 128, 256, 512}},
            {"stages", {1, 3}},
            {"warps", {1, 2, 4, 8}},
            {"sums", {16, 32, 64}},
            {"fill", {fills.begin(), fills.end()}}};
  }

  bool applies(const Target& target, const GemmProblem& /*problem*/) const override {
    return target.architecture >= 80;
  }

 private:
  bool is_best_for(const Target& target, const Product& product) const override {
    const Sides sides(product);
    if (sides.longer <= 32) return true;
    if (product.a.type == DType::f64) return sides.shorter <= 8;
    if (product.a.type == DType::f32) return sides.shorter <= (sides.is_shallow ? 32U : 16U);

    const u64 alignment = std::min(alignment_of(product.a), alignment_of(product.b));
    if (sides.is_shallow) return sides.shorter <= 32 || (sides.longer <= 64 && alignment >= 4);
    // Hopper's copy engine is as fast on long lines, and its tiles fit the waves more closely.
    const bool suits_copy_engine =
        target.architecture == 90 && alignment == chunk_bytes && sides.long_along_k;
    return sides.shorter <= mma_side && alignment >= 4 && !suits_copy_engine;
  }

  Config config_for(const Target& target, const Product& product) const override {
    const Sides sides(product);
    const Config config = unpipelined(product);
    const bool is_large_batch = sides.longer <= 64 && Tiles(product, config).blocks(product) >=
                                                          16 * multiprocessors(target);
    return sides.is_shallow || is_large_batch ? config : pipelined(target, product);
  }

  std::optional<std::string> check_config(const Target& target, const Product& product,
                                          const Config& config) const override {
    const Tiles tiles(product, config);
    if (tiles.matrices == 0) return "its threads hold fewer sums than a tile has";
    if (tiles.shared_bytes() <= target.limits.dynamic_shared_bytes)
      return check_blocks(target, tiles.blocks(product));
    return fmt::format("it needs {} of shared memory, and a block can have {}",
                       format_bytes(tiles.shared_bytes()),
                       format_bytes(target.limits.dynamic_shared_bytes));
  }

  bool is_promising(const Target& target, const Product& product,
                    const Config& config) const override {
    const Tiles tiles(product, config);
    const Sides sides(product);
    const auto fits = [&](u64 tile, u64 extent) {
      return tile <= covering(extent, sides.least, 512) && tile >= covering(extent, 4, 32);
    };
    const u64 fill = value_of(config, "fill");
    return fits(tiles.m, product.m()) && fits(tiles.n, product.n()) && fits(tiles.k, product.k()) &&
           tiles.matrices <= product.batch() && tiles.stage_bytes() <= tiles.threads * 512 &&
           (fill == 0 || slices_to_fill(target, tiles.blocks(product), fill) > 1);
  }

  void plan(Planner& planner, const Product& product, const Config& config) const override {
    const Tiles tiles(product, config);
    const u64 slices =
        slices_to_fill(planner.target(), tiles.blocks(product), value_of(config, "fill"));
    planner.sliced(product, slices, tiles.k, [&](const Product& part) {
      planner.launch(kernel_for(part, tiles), tiles.blocks(part), part.arguments(),
                     {{part.a}, {part.b}, {part.c}}, {part.alpha, part.beta});
    });
  }
};

}  // namespace
}  // namespace thin

const CudaGemm& small_gemm() {
  static const thin::Small variant;
  return variant;
}

}  // namespace isotach::kernels::cuda
