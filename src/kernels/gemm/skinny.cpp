// The skinny GEMM as a Variant.

#include <algorithm>
#include <bit>

#include <fmt/format.h>

#include "kernels/gemm/launches.hpp"
#include "kernels/gemm/skinny_kernel.hpp"
#include "kernels/gemm/variants.hpp"
#include "kernels/printed.hpp"

namespace isotach::kernels {
namespace {

/// Past this many, tiles in shared memory are faster.
constexpr u64 most_thin_lines = 8;

Division to_division(const Config& config) {
  return {config.at("thin_lines"), config.at("wide_threads"), config.at("k_threads")};
}

/// A problem, by which of its sides is the small one.
struct Sides {
  explicit Sides(const RowMajorGemm& problem)
      : a_is_thin(problem.m() <= problem.n()),
        thin(std::min(problem.m(), problem.n())),
        wide(std::max(problem.m(), problem.n())),
        wide_is_along_k(a_is_thin ? !is_row_major(problem.b) : is_row_major(problem.a)) {}

  bool a_is_thin;
  u64 thin;
  u64 wide;
  bool wide_is_along_k;
};

/// Enough slices to keep memory busy, so long as each thread still has some passes to make.
u64 slices_for(const Target& target, const RowMajorGemm& problem, const Division& division) {
  constexpr u64 enough_per_unit = 768;
  constexpr u64 wanted_per_unit = 2048;
  constexpr u64 least_passes = 8;
  const Sides sides(problem);
  const u64 units = units_to_fill(target);
  const u64 threads = ceil_div(sides.thin, narrow<u64>(division.thin_lines)) *
                      ceil_div(sides.wide, narrow<u64>(division.wide_lines())) * problem.batch() *
                      narrow<u64>(division.threads());
  if (target.software || threads == 0) return 1;
  // With more lines fewer groups fit a unit, and a last wave that is part empty costs more.
  if (division.thin_lines <= 2 && threads >= units * enough_per_unit) return 1;
  const u64 passes = problem.k() / narrow<u64>(division.k_threads * quad);
  return std::max<u64>(std::min(ceil_div(units * wanted_per_unit, threads), passes / least_passes),
                       1);
}

/// Most of a group's threads lie along the wide operand's contiguous direction, if it is that long.
Division default_division(const RowMajorGemm& problem, int threads) {
  const auto power_of_two = [](u64 wanted, u64 least, u64 most) {
    return narrow<int>(std::bit_ceil(std::clamp(wanted, least, most)));
  };
  const Sides sides(problem);
  const int lines = power_of_two(sides.thin, 1, most_thin_lines);
  if (!sides.wide_is_along_k) {
    const int across = power_of_two(sides.wide / quad, 4, narrow<u64>(threads) / 8);
    return {lines, across, threads / across};
  }
  const int along = power_of_two(problem.k() / 32, 4, lines <= 2 ? 64 : 32);
  return {lines, 128 / along, along};
}

std::optional<std::string> check_division(const Target& target, DType type,
                                          const Division& division) {
  const int shares = division.lines_at_once() * division.k_threads * (division.wide_lines() + 1);
  return check_group(target, {narrow<u32>(division.threads())},
                     round_up(narrow<u64>(shares) * size_of(sum_type_of(type)), 16));
}

class SkinnyGemm final : public GemmVariant {
 public:
  std::string_view name() const override { return "skinny"; }

  Space space() const override {
    return {{"thin_lines", {1, 2, 4, 8, 16}},
            {"wide_threads", {2, 4, 8, 16, 32, 64}},
            {"k_threads", {2, 4, 8, 16, 32, 64}}};
  }

  bool suits(const Target& /*target*/, const GemmProblem& problem) const override {
    const Sides sides{RowMajorGemm(problem)};
    return problem.has_product && sides.thin <= most_thin_lines && problem.k() >= 64 &&
           saturating_multiply(sides.wide, problem.k()) >= 64 * kib;
  }

  Config default_config(const Target& target, const GemmProblem& problem) const override {
    const RowMajorGemm gemm(problem);
    Division division = default_division(gemm, 256);
    if (check_division(target, problem.type, division)) division = default_division(gemm, 128);
    return {{"thin_lines", division.thin_lines},
            {"wide_threads", division.wide_threads},
            {"k_threads", division.k_threads}};
  }

  std::optional<std::string> check(const Target& target, const GemmProblem& problem,
                                   const Config& config) const override {
    return check_division(target, problem.type, to_division(config));
  }

  bool is_worth_trying(const Target& /*target*/, const GemmProblem& problem,
                       const Config& config) const override {
    const Division division = to_division(config);
    const u64 lines = narrow<u64>(division.thin_lines);
    const u64 thin = std::min(problem.m(), problem.n());
    return division.threads() >= 64 && lines < 2 * thin && 4 * lines >= std::min<u64>(thin, 16);
  }

  Plan build(const Target& target, const GemmProblem& problem,
             const Config& config) const override {
    const RowMajorGemm gemm(problem);
    const Division division = to_division(config);
    const bool a_is_thin = Sides(gemm).a_is_thin;
    const int tile_m = a_is_thin ? division.thin_lines : division.wide_lines();
    const int tile_n = a_is_thin ? division.wide_lines() : division.thin_lines;
    const auto kernel_for = [&](const GemmLaunch& launch) {
      const auto storage = [](const BoundOperand& operand, bool along_k, int lines) {
        return Storage{along_k, operand.is_aligned(quad) && (along_k || lines >= quad) ? quad : 1};
      };
      return printed(
          SkinnyKernel{launch.form(), division,
                       storage(launch.a, is_row_major(launch.problem.a), tile_m),
                       storage(launch.b, !is_row_major(launch.problem.b), tile_n), a_is_thin},
          target);
    };
    return plan_launches(target, problem, tile_m, tile_n, kernel_for,
                         slices_for(target, gemm, division));
  }
};

}  // namespace

const GemmVariant& skinny_gemm() {
  static const SkinnyGemm variant;
  return variant;
}

}  // namespace isotach::kernels
