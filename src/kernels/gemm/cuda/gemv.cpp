// Plans device/gemv.cuh.

#include <numeric>

#include "kernels/gemm/cuda/thin.hpp"

namespace isotach::kernels::cuda {
namespace thin {
namespace {

/// With more, each thread's loads of them outweigh its loads of the matrix.
constexpr u64 most_vectors = 4;

/// A product as some vectors times a matrix.
struct Roles {
  explicit Roles(const Product& product)
      : is_mirrored(product.n() < product.m()),
        vectors(std::min(product.m(), product.n())),
        outputs(std::max(product.m(), product.n())),
        matrix_along_k(is_mirrored ? product.a_along_k() : product.b_along_k()),
        vectors_along_k(is_mirrored ? product.b_along_k() : product.a_along_k()),
        chunk(chunk_bytes / size_of(product.a.type)) {
    const Matrices& matrix = is_mirrored ? product.a : product.b;
    const u64 size = size_of(matrix.type);
    width = std::gcd(alignment_of(matrix) / size, matrix.line_length());
    if (matrix_along_k) {
      const u64 vector_width = alignment_of(is_mirrored ? product.b : product.a) / size;
      width = vectors_along_k ? std::min(width, vector_width) : 1;
    }
  }

  bool is_mirrored;
  u64 vectors;
  u64 outputs;
  bool matrix_along_k;
  bool vectors_along_k;
  u64 chunk;  ///< In elements.
  u64 width;  ///< Of the widest loads that are aligned and never straddle an edge.
};

/// A configuration, in the kernel's terms.
struct Layout {
  Layout(const Roles& roles, const Config& config)
      : threads(32 * value_of(config, "warps")),
        vectors(value_of(config, "vectors")),
        ways(value_of(config, "ways")),
        abreast(value_of(config, "abreast")),
        unroll(value_of(config, "unroll")) {
    // Several narrow loads stand for a chunk, as far as the registers go.
    constexpr u64 most_narrow_loads = 64;
    const u64 narrow_loads = roles.chunk / roles.width;
    if (roles.matrix_along_k) {
      unroll = std::clamp(std::bit_floor(most_narrow_loads / (abreast + vectors)), unroll,
                          unroll * narrow_loads);
    } else {
      abreast = narrow_loads;
    }
    tile_outputs = threads / ways * (roles.matrix_along_k ? abreast : roles.chunk);
    round_depth = ways * unroll * (roles.matrix_along_k ? roles.width : 1);
    const u64 ways_in_warp = roles.matrix_along_k ? 32 : ceil_div<u64>(32, threads / ways);
    shared_sums = ceil_div(ways, ways_in_warp) * vectors * tile_outputs;
  }

  u64 blocks(const Roles& roles, const Product& product) const {
    return ceil_div(roles.vectors, vectors) * ceil_div(roles.outputs, tile_outputs) *
           product.batch() * product.slices;
  }

  u64 threads;
  u64 vectors;
  u64 ways;
  u64 abreast;
  u64 unroll;
  u64 tile_outputs;
  u64 round_depth;  ///< How much of k a block has in flight.
  u64 shared_sums;
};

/// Many small blocks, each with a few lines of the matrix, keep memory busy to the end.
Config along_k(const Roles& roles, u64 k, u64 vectors) {
  const u64 abreast = covering(roles.outputs, 1, 4);
  const u64 unroll = vectors == 1 ? 4 : 2;
  // A round for each vector pays for the shuffles that end a thread's work.
  const u64 ways = covering(ceil_div(k, roles.chunk * unroll * vectors), 1, 128);
  const u64 whole_lines = covering(ceil_div(k, roles.chunk), 1, 8);
  return {{"warps", 4},
          {"ways", narrow<int>(std::max(ways, whole_lines))},
          {"abreast", narrow<int>(abreast)},
          {"unroll", narrow<int>(unroll)}};
}

/// A block reads 256 bytes of each line, and leaves the rest of its threads to k.
Config across_k(const Roles& roles, u64 k, u64 vectors) {
  constexpr u64 threads = 256;
  const u64 unroll = vectors <= 2 ? 8 : 4;
  const u64 teams = covering(ceil_div(roles.outputs, roles.chunk), 1, 16);
  return {{"warps", threads / 32},
          {"ways", narrow<int>(covering(ceil_div(k, unroll), 1, threads / teams))},
          {"abreast", 1},
          {"unroll", narrow<int>(unroll)}};
}

/// Whether 16-bit elements can come faster than a multiprocessor multiplies them by four vectors.
bool has_fast_memory(const Target& target) {
  return target.peak_bytes_per_second > 30e9 * static_cast<double>(multiprocessors(target));
}

class Gemv final : public CudaGemm {
 public:
  std::string_view name() const override { return "gemv"; }

  Space space() const override {
    return {{"vectors", {1, 2, 4}},
            {"warps", {2, 4, 8, 16}},
            {"ways", {1, 2, 4, 8, 16, 32, 64, 128, 256}},
            {"abreast", {1, 2, 4, 8}},
            {"unroll", {1, 2, 4, 8}},
            {"fill", {0, 2, 4, 8, 16}}};
  }

  bool applies(const Target& target, const GemmProblem& /*problem*/) const override {
    return target.architecture >= 80;
  }

 private:
  bool is_best_for(const Target& target, const Product& product) const override {
    const Roles roles(product);
    const u64 size = size_of(product.a.type);
    const u64 k_bytes = product.k() * size;
    if (k_bytes < 2 * kib && roles.outputs * k_bytes < 16 * kib) return false;
    if (roles.matrix_along_k && !roles.vectors_along_k) return false;

    // `small` copies asynchronously only what is aligned to 4 bytes, but has the tensor cores.
    if (roles.width * size < 4) return roles.vectors <= most_vectors;
    if (!roles.matrix_along_k) return roles.vectors <= 2;
    if (k_bytes < kib) return roles.vectors == 1;
    return roles.vectors <= (size == 2 && has_fast_memory(target) ? 2 : most_vectors);
  }

  Config config_for(const Target& /*target*/, const Product& product) const override {
    const Roles roles(product);
    const u64 vectors = covering(roles.vectors, 1, most_vectors);
    Config config = roles.matrix_along_k ? along_k(roles, product.k(), vectors)
                                         : across_k(roles, product.k(), vectors);
    config["vectors"] = narrow<int>(vectors);

    // Adding up slices takes about as long as a few rounds.
    const Layout layout(roles, config);
    const bool is_long = product.k() > 4 * layout.round_depth;
    config["fill"] = is_long ? narrow<int>(1024 / layout.threads) : 0;
    return config;
  }

  /// It holds for either direction of the matrix, which depends on which side of C is the longer.
  std::optional<std::string> check_config(const Target& target, const Product& product,
                                          const Config& config) const override {
    const u64 threads = 32 * value_of(config, "warps");
    if (value_of(config, "ways") > threads) return "it has more ways than threads";
    const Roles roles(product);
    const u64 vectors = value_of(config, "vectors");
    const u64 abreast = value_of(config, "abreast");
    const u64 sum_bytes = vectors * std::max(abreast, roles.chunk) * size_of(product.sum_type());
    const u64 load_bytes = (abreast + vectors) * value_of(config, "unroll") * chunk_bytes;
    if (sum_bytes + load_bytes > std::min(256 * kib / threads, kib))
      return "its sums and loads do not fit in registers";
    if (threads * sum_bytes > target.limits.dynamic_shared_bytes)
      return "its sums do not fit in shared memory";
    return check_blocks(target, Layout(roles, config).blocks(roles, product));
  }

  bool is_promising(const Target& target, const Product& product,
                    const Config& config) const override {
    const Roles roles(product);
    const Layout layout(roles, config);
    const u64 fill = value_of(config, "fill");
    const u64 loads = value_of(config, "abreast") * value_of(config, "unroll");
    return layout.vectors == covering(roles.vectors, 1, most_vectors) && loads >= 4 &&
           loads <= 16 && (roles.matrix_along_k || config.at("abreast") == 1) &&
           (fill == 0 || slices_to_fill(target, layout.blocks(roles, product), fill) > 1);
  }

  void plan(Planner& planner, const Product& product, const Config& config) const override {
    const Roles roles(product);
    const Layout layout(roles, config);
    const u64 slices =
        slices_to_fill(planner.target(), layout.blocks(roles, product), value_of(config, "fill"));
    planner.sliced(product, slices, layout.round_depth, [&](const Product& part) {
      planner.launch(
          Kernel{"gemv", narrow<u32>(layout.threads), layout.shared_sums * size_of(part.sum_type())}
              .define(part)
              .define("is_mirrored", roles.is_mirrored)
              .define("vectors", narrow<int>(layout.vectors))
              .define("ways", narrow<int>(layout.ways))
              .define("width", narrow<int>(roles.width))
              .define("abreast", narrow<int>(layout.abreast))
              .define("unroll", narrow<int>(layout.unroll)),
          layout.blocks(roles, part), part.arguments(), {{part.a}, {part.b}, {part.c}},
          {part.alpha, part.beta});
    });
  }
};

}  // namespace
}  // namespace thin

const CudaGemm& gemv_gemm() {
  static const thin::Gemv variant;
  return variant;
}

}  // namespace isotach::kernels::cuda
