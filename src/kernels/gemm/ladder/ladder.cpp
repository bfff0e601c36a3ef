// Makes a Variant of each rung: its tuning parameters, their defaults, and what its text depends
// on.

#include <algorithm>
#include <array>
#include <deque>
#include <functional>
#include <tuple>

#include <fmt/format.h>

#include <isotach/detail/trace.hpp>

#include "kernels/gemm/ladder/blocktile_1d.hpp"
#include "kernels/gemm/ladder/blocktile_2d.hpp"
#include "kernels/gemm/ladder/coalesced.hpp"
#include "kernels/gemm/ladder/naive.hpp"
#include "kernels/gemm/ladder/shared.hpp"
#include "kernels/gemm/ladder/vectorized.hpp"
#include "kernels/gemm/ladder/warptile.hpp"
#include "kernels/gemm/launches.hpp"
#include "kernels/gemm/variants.hpp"
#include "kernels/printed.hpp"

namespace isotach::kernels {
namespace ladder {
namespace {

template <Real T>
using Body = void (*)(const Tiles&, const Gemm<T>&);

bool heeds_resident_groups(const Target& target) {
  return target.dialect == Dialect::cuda || target.dialect == Dialect::hip;
}

/// How a rung gets at A and B, which decides the tiles that it can have. Each includes the last.
enum class Method : std::uint8_t { direct, shared_tiles, quads, warps };

struct Rung {
  std::string_view name;
  std::tuple<Body<f32>, Body<f64>> bodies;
  Method method;
  Space space;
  /// The best first. The last fits any device in any type, and is quick to compile.
  std::vector<Tiles> defaults;
};

const std::vector<Rung>& rungs() {
  static const std::vector<Rung> all = [] {
    const std::vector resident{0, 1, 2, 3, 4, 8};
    const Space one_each{{"block_m", {4, 8, 16, 32}},
                         {"block_n", {8, 16, 32, 64}},
                         {"block_k", {1, 4, 8, 16, 32}},
                         {"resident", resident}};
    const Space squares{{"block_m", {8, 16, 32}},
                        {"block_n", {16, 32}},
                        {"block_k", {16, 32, 64, 128}},
                        {"resident", resident}};
    const Space columns{{"block_m", {32, 64, 128}},
                        {"block_n", {32, 64, 128}},
                        {"block_k", {8, 16, 32}},
                        {"thread_m", {4, 8, 16}},
                        {"resident", resident}};
    const Space rectangles{{"block_m", {32, 64, 128, 256}}, {"block_n", {32, 64, 128, 256}},
                           {"block_k", {8, 16, 32}},        {"thread_m", {4, 8, 16}},
                           {"thread_n", {4, 8, 16}},        {"resident", resident}};
    // clang-format off
    return std::vector<Rung>{
        {"naive", {naive<f32>, naive<f64>}, Method::direct, one_each,
         {{16, 16, 16}}},
        {"coalesced", {coalesced<f32>, coalesced<f64>}, Method::direct, one_each,
         {{8, 32, 16, 1, 1, /*resident=*/8}}},
        {"shared", {shared<f32>, shared<f64>}, Method::shared_tiles, squares,
         {{32, 32, 64, 1, 1, /*resident=*/2}, {16, 16, 16}}},
        {"blocktile-1d", {blocktile_1d<f32>, blocktile_1d<f64>}, Method::shared_tiles, columns,
         {{64, 64, 16, 8, 1, /*resident=*/2}, {32, 32, 8, 4}}},
        {"blocktile-2d", {blocktile_2d<f32>, blocktile_2d<f64>}, Method::shared_tiles, rectangles,
         {{128, 128, 16, 8, 8, /*resident=*/2}, {32, 32, 8, 4, 4}}},
        {"vectorized", {vectorized<f32>, vectorized<f64>}, Method::quads, rectangles,
         {{128, 128, 16, 8, 8, /*resident=*/2}, {128, 128, 8, 8, 8}, {32, 32, 8, 4, 4}}},
        {"warptile", {warptile<f32>, warptile<f64>}, Method::warps, rectangles,
         {{128, 128, 16, 8, 8, /*resident=*/2}, {128, 128, 8, 8, 8}, {32, 32, 8, 4, 4}}},
    };
    // clang-format on
  }();
  return all;
}

constexpr std::array<std::pair<const char*, int Tiles::*>, 6> parameters{{
    {"block_m", &Tiles::block_m},
    {"block_n", &Tiles::block_n},
    {"block_k", &Tiles::block_k},
    {"thread_m", &Tiles::thread_m},
    {"thread_n", &Tiles::thread_n},
    {"resident", &Tiles::resident},
}};

Tiles to_tiles(const Config& config) {
  Tiles tiles;
  for (const auto& [name, member] : parameters) {
    if (config.contains(name)) tiles.*member = config.at(name);
  }
  return tiles;
}

std::optional<std::string> check_tiles(Method method, const Target& target, DType type,
                                       const Tiles& tiles) {
  const Dim3 threads{narrow<u32>(tiles.thread_columns()), narrow<u32>(tiles.thread_rows())};
  if (method == Method::direct) return check_group(target, threads, 0);

  if (method == Method::warps &&
      (tiles.thread_rows() % warp_rows != 0 || tiles.thread_columns() % warp_columns != 0)) {
    return fmt::format("warps of {}x{} threads do not cover a block of {}x{} threads", warp_rows,
                       warp_columns, tiles.thread_rows(), tiles.thread_columns());
  }
  const bool has_quads = method >= Method::quads;
  for (const auto& [rows, columns] :
       {std::pair{tiles.block_m, tiles.block_k}, {tiles.block_k, tiles.block_n}}) {
    const int loads = has_quads ? columns / quad : columns;
    if (tiles.threads() % loads == 0 && rows * loads % tiles.threads() == 0) continue;
    return fmt::format("{} threads cannot share the loading of a {}x{} tile evenly",
                       tiles.threads(), rows, columns);
  }
  const int elements = tiles.block_k * (tiles.block_m + tiles.block_n + (has_quads ? quad : 0));
  return check_group(target, threads, narrow<u64>(elements) * size_of(type));
}

/// All that a rung's text depends on. Sizes are not among it: they are arguments.
struct RungKernel {
  std::size_t rung = 0;
  DType type = DType::f32;
  Tiles tiles;
  Form a;
  Form b;
  Form c;
  bool reads_c = false;

  std::shared_ptr<const ir::Kernel> trace() const;

  friend auto operator<=>(const RungKernel&, const RungKernel&) = default;
};

void describe_rung(const RungKernel& kernel) {
  const Tiles& tiles = kernel.tiles;
  const auto order = [](const Form& form) { return form.is_row_major ? "row" : "column"; };
  describe(fmt::format(
      "The ladder's {} rung.\n"
      "C = alpha A B{}. A is m x k and {}-major, B is k x n and {}-major, C is row-major.\n"
      "Offsets and strides count scalars. m, n and k are at least 1.",
      rungs()[kernel.rung].name, kernel.reads_c ? " + beta C" : ", ignoring beta", order(kernel.a),
      order(kernel.b)));
  if (!kernel.c.is_ragged) {
    describe(fmt::format("m is a multiple of {}, n of {} and k of {}.", tiles.block_m,
                         tiles.block_n, tiles.block_k));
  }
  for (const auto& [form, extent, operand] :
       {std::tuple{kernel.a, 'k', 'a'}, {kernel.b, 'n', 'b'}, {kernel.c, 'n', 'c'}}) {
    if (form.lanes == 1) continue;
    describe(fmt::format("{1}, {2}_offset, ld{2} and {2}_batch_stride are multiples of {0}.",
                         form.lanes, extent, operand));
  }
  describe(fmt::format("Groups: ceil(n / {}) x ceil(m / {}) x the batch size.", tiles.block_n,
                       tiles.block_m));
}

// clang-format off
template <Real T>
void enter_rung(const RungKernel& kernel,
                Val<u32> m, Val<u32> n, Val<u32> k, Val<T> alpha, Val<T> beta,
                In<Vec<T>> a, Val<u32> a_offset, Val<u32> lda, Val<u32> a_batch_stride,
                In<Vec<T>> b, Val<u32> b_offset, Val<u32> ldb, Val<u32> b_batch_stride,
                InOut<Vec<T>> c, Val<u32> c_offset, Val<u32> ldc, Val<u32> c_batch_stride) {
  // clang-format on
  describe_rung(kernel);
  resident_groups(kernel.tiles.resident);
  a.set_lanes(kernel.a.lanes);
  b.set_lanes(kernel.b.lanes);
  c.set_lanes(kernel.c.lanes);
  LET(a_start) = (a_offset + group_z() * a_batch_stride) / kernel.a.lanes;
  LET(b_start) = (b_offset + group_z() * b_batch_stride) / kernel.b.lanes;
  LET(c_start) = (c_offset + group_z() * c_batch_stride) / kernel.c.lanes;
  const Gemm<T> gemm{m,
                     n,
                     k,
                     alpha,
                     beta,
                     {kernel.a, a, m, k, a_start, lda / kernel.a.lanes},
                     {kernel.b, b, k, n, b_start, ldb / kernel.b.lanes},
                     {kernel.c, c, m, n, c_start, ldc / kernel.c.lanes},
                     kernel.reads_c};
  std::get<Body<T>>(rungs()[kernel.rung].bodies)(kernel.tiles, gemm);
}

std::shared_ptr<const ir::Kernel> RungKernel::trace() const {
  return with_real(type, [&]<class T>(T) {
    return detail::trace(
        "gemm",
        {"m", "n", "k", "alpha", "beta", "a", "a_offset", "lda", "a_batch_stride", "b", "b_offset",
         "ldb", "b_batch_stride", "c", "c_offset", "ldc", "c_batch_stride"},
        std::function(enter_rung<T>), *this);
  });
}

class RungVariant final : public GemmVariant {
 public:
  explicit RungVariant(std::size_t place) : place_(place) {}

  std::string_view name() const override { return rung().name; }
  Space space() const override { return rung().space; }

  Config default_config(const Target& target, const GemmProblem& problem) const override {
    const std::vector<Tiles>& defaults = rung().defaults;
    const auto fitting = std::ranges::find_if(defaults, [&](const Tiles& tiles) {
      return !check_tiles(rung().method, target, problem.type, tiles);
    });
    // A software device pays for every unrolled line when it compiles.
    Tiles tiles = target.software || fitting == defaults.end() ? defaults.back() : *fitting;
    // Only CUDA and HIP listen, and f64 needs twice the registers.
    if (!heeds_resident_groups(target) || problem.type != DType::f32) tiles.resident = 0;
    if (target.vendor == Vendor::amd) tiles.resident = 0;  // there it makes a rung spill

    Config config;
    for (const auto& [name, member] : parameters) {
      if (rung().space.contains(name)) config[name] = tiles.*member;
    }
    return config;
  }

  std::optional<std::string> check(const Target& target, const GemmProblem& problem,
                                   const Config& config) const override {
    if (is_half(problem.type))
      return fmt::format("it is for f32 and f64, not {}", name_of(problem.type));
    return check_tiles(rung().method, target, problem.type, to_tiles(config));
  }

  bool is_worth_trying(const Target& target, const GemmProblem& problem,
                       const Config& config) const override {
    const Tiles tiles = to_tiles(config);
    if (tiles.resident != 0 && !heeds_resident_groups(target)) return false;
    const int registers = tiles.thread_m * tiles.thread_n * narrow<int>(size_of(problem.type) / 4);
    return registers < std::min(255, 65536 / (tiles.threads() * std::max(tiles.resident, 1)));
  }

  Plan build(const Target& target, const GemmProblem& problem,
             const Config& config) const override {
    const Tiles tiles = to_tiles(config);
    return plan_launches(
        target, problem, tiles.block_m, tiles.block_n,
        [&](const GemmLaunch& launch) { return printed(kernel_for(launch, tiles), target); });
  }

 private:
  const Rung& rung() const { return rungs()[place_]; }

  RungKernel kernel_for(const GemmLaunch& launch, const Tiles& tiles) const {
    const RowMajorGemm& problem = launch.problem;
    const bool is_ragged = problem.m() % narrow<u64>(tiles.block_m) != 0 ||
                           problem.n() % narrow<u64>(tiles.block_n) != 0 ||
                           problem.k() % narrow<u64>(tiles.block_k) != 0;
    const auto form = [&](bool row_major, const BoundOperand& operand) {
      const bool in_quads = rung().method >= Method::quads && row_major && operand.is_aligned(quad);
      return Form{row_major, is_ragged, in_quads ? quad : 1};
    };
    return {.rung = place_,
            .type = problem.type,
            .tiles = tiles,
            .a = form(is_row_major(problem.a), launch.a),
            .b = form(is_row_major(problem.b), launch.b),
            .c = form(true, launch.c),
            .reads_c = problem.reads_c};
  }

  std::size_t place_;
};

}  // namespace
}  // namespace ladder

std::vector<const GemmVariant*> ladder_rungs() {
  static const std::deque<ladder::RungVariant> variants = [] {
    std::deque<ladder::RungVariant> made;
    while (made.size() < ladder::rungs().size()) made.emplace_back(made.size());
    return made;
  }();
  std::vector<const GemmVariant*> rungs(variants.size());
  std::ranges::transform(variants, rungs.begin(), [](const auto& variant) { return &variant; });
  return rungs;
}

}  // namespace isotach::kernels
