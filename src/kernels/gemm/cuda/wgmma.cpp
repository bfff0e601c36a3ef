#include "kernels/gemm/cuda/wgmma.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "kernels/gemm/cuda/wgmma_model.hpp"

namespace isotach::kernels::cuda {
namespace {

constexpr u32 swizzle_bytes = 128;

/// `multiply_add`, for 64 x `columns` sums. Each is an operand, which C++ has no way to loop over.
std::string instruction(const Product& product, int columns) {
  const int sums = columns / 2;
  std::string registers;
  std::string operands;
  for (int i = 0; i < sums; ++i) {
    registers += fmt::format("{}%{}", i == 0 ? "" : ", ", i);
    operands += fmt::format("{}\"+f\"(sums[{}])", i == 0 ? "" : ", ", i);
  }
  const bool in_registers = reads_a_into_registers(product);
  const int a = sums + 2;
  return fmt::format(
      R"(
template <class A>
__device__ inline void multiply_add(f32 (&sums)[{sums}], const A& a, u64 b, bool accumulates) {{
  asm volatile("{{ .reg .pred accumulates; setp.ne.b32 accumulates, %{sums}, 0;\n"
               "wgmma.mma_async.sync.aligned.m64n{n}k{k}.f32.{type}.{type} "
               "{{{registers}}}, {a}, %{b}, accumulates, 1, 1{transposes}; }}"
               : {operands}
               : "r"(int{{accumulates}}), "l"(b), {a_operands});
}}
)",
      fmt::arg("sums", sums), fmt::arg("n", columns), fmt::arg("k", wgmma_tile_k(product) / 4),
      fmt::arg("type", product.is_tf32 ? "tf32" : name_of(product.a.type)),
      fmt::arg("registers", registers), fmt::arg("operands", operands), fmt::arg("b", sums + 1),
      fmt::arg("a", in_registers ? fmt::format("{{%{}, %{}, %{}, %{}}}", a, a + 1, a + 2, a + 3)
                                 : fmt::format("%{}", a)),
      fmt::arg("a_operands",
               in_registers ? R"("r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]))" : R"("l"(a))"),
      fmt::arg("transposes", product.is_tf32 ? ""
                                             : fmt::format(", {:d}, {:d}", !product.a_along_k(),
                                                           !product.b_along_k())));
}

/// The most elements that every store to C can take. Rows in scratch memory are padded.
int widest_store(const Matrices& c) {
  const u64 size = size_of(c.type);
  u64 bytes = 16;
  while (!c.is_aligned(bytes) ||
         (c.operand != Binding::scratch && c.line_length() * size % bytes != 0))
    bytes /= 2;
  return narrow<int>(bytes / size);
}

/// The two maps of device/wgmma_operand.cuh.
std::array<Argument, 2> maps_of(const Product& product, Matrices operand, bool along_k, int lines,
                                int sharers) {
  if (product.low) {
    operand.layout.batch = 2 * operand.distinct();
    operand.layout.batch_stride = operand.lines() * leading_dimension(operand.layout);
  }
  const auto depth = narrow<u32>(wgmma_tile_k(product));
  const auto map = [&](u64 box_lines) {
    Argument argument = tensor_map(operand, narrow<u32>(box_lines), depth, swizzle_bytes);
    if (argument.map) argument.map->rounds_to_tf32 = product.is_tf32;
    return argument;
  };
  const u64 share = (along_k ? narrow<u32>(lines) : depth) / narrow<u32>(sharers);
  return {map(share), map((operand.lines() - 1) % share + 1)};
}

void launch(Planner& planner, const Product& product, const WgmmaTiling& tiling) {
  const int stages = stages_of(planner.target(), product, tiling);
  Kernel kernel{.name = "wgmma",
                .threads = narrow<u32>(128 * (1 + tiling.consumers())),
                .dynamic_shared_bytes = shared_bytes_of(product, tiling, stages),
                .is_hopper_only = true};
  kernel.define(product)
      .define("tile_m", tiling.tile_m)
      .define("tile_n", tiling.tile_n)
      .define("tile_k", wgmma_tile_k(product))
      .define("stages", stages)
      .define("consumers", tiling.consumers())
      .define("strips", tiling.strips())
      .define("cluster_m", tiling.cluster_m)
      .define("cluster_n", tiling.cluster_n)
      .define("a_in_registers", reads_a_into_registers(product))
      .define("defers_stores", defers_stores(product, tiling))
      .define("c_is_transposed", tiling.swapped != 0)
      .define("c_lanes", widest_store(product.c));
  kernel.constants += instruction(product, tiling.tile_n);

  const auto [a, a_edge] =
      maps_of(product, product.a, product.a_along_k(), tiling.tile_m, tiling.cluster_n);
  const auto [b, b_edge] =
      maps_of(product, product.b, product.b_along_k(), tiling.tile_n, tiling.cluster_m);
  const u64 clusters =
      std::min(cluster_tiles(product, tiling), resident_clusters(planner.target(), tiling));
  planner.launch(kernel, clusters * narrow<u64>(tiling.cluster_size()),
                 WgmmaArguments{product.arguments(), tiling.band},
                 {a, a_edge, b, b_edge, {product.c}}, {product.alpha, product.beta});
}

/// The product with copies of those operands that the kernel cannot read where they are.
Product readable(Planner& planner, Product product, const WgmmaTiling& tiling) {
  // Of tf32 operands, the one that wgmma takes as B must be contiguous along k.
  const auto prepare = [&](const Matrices& operand, bool along_k, bool is_b) {
    return product.is_tf32 && is_b && !along_k ? planner.transposed(operand)
                                               : planner.aligned(operand);
  };
  product.a = prepare(product.a, product.a_along_k(), tiling.swapped != 0);
  product.b = prepare(product.b, product.b_along_k(), tiling.swapped == 0);
  return product;
}

void multiply(Planner& planner, const Product& product, const WgmmaTiling& tiling) {
  planner.sliced(
      product, narrow<u64>(tiling.slices), narrow<u64>(wgmma_tile_k(product)),
      [&](const Product& sliced) { launch(planner, as_seen_by(tiling, sliced), tiling); });
}

class WgmmaGemm final : public CudaGemm {
 public:
  std::string_view name() const override { return "wgmma"; }
  Space space() const override { return wgmma_knobs().space(); }

  bool applies(const Target& target, const GemmProblem& problem) const override {
    return target.architecture == 90 && target.cuda_major >= 12 &&
           (is_half(problem.type) || problem.precision != Precision::exact);
  }

 private:
  bool uses_tensor_cores() const override { return true; }

  bool is_best_for(const Target& target, const Product& product) const override {
    return !is_better_read_in_place(target, product);
  }

  Config config_for(const Target& target, const Product& product) const override {
    return wgmma_knobs().write(best_estimated_tiling(target, product));
  }

  std::optional<std::string> check_config(const Target& target, const Product& product,
                                          const Config& config) const override {
    return check_tiling(target, product, wgmma_knobs().read(config));
  }

  bool is_promising(const Target& target, const Product& product,
                    const Config& config) const override {
    const WgmmaTiling tiling = wgmma_knobs().read(config);
    if (tiling.tail != 0 && !cut_tail(target, product, tiling)) return false;
    return estimated_seconds(target, product, tiling) <
           1.2 * estimated_seconds(target, product, best_estimated_tiling(target, product));
  }

  void plan(Planner& planner, const Product& product, const Config& config) const override {
    const WgmmaTiling tiling = wgmma_knobs().read(config);
    const Product ready = readable(planner, product, tiling);
    const auto cut = cut_tail(planner.target(), ready, tiling);
    if (!cut) return multiply(planner, ready, tiling);
    const auto& [head, tail] = *cut;
    multiply(planner, head, tiling);
    const WgmmaTiling for_tail = best_estimated_tiling(planner.target(), tail, Tail::none);
    multiply(planner, readable(planner, tail, for_tail), for_tail);
  }
};

}  // namespace

const CudaGemm& wgmma_gemm() {
  static const WgmmaGemm variant;
  return variant;
}

}  // namespace isotach::kernels::cuda
