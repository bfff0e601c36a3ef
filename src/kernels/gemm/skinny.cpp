// The GEMM for a C of very few rows or columns, whose time goes on reading the large operand once.
//
// As in TileLoader, an operand has lines, each k long. A thread multiplies a quad of the wide
// operand's lines by a few of the thin one's, straight from global memory, at its share of k. The
// threads that share a quad add their sums in shared memory at the end.

#include <algorithm>
#include <bit>
#include <vector>

#include <fmt/format.h>

#include <isotach/detail/trace.hpp>
#include <isotach/lang/macros.hpp>

#include "kernels/gemm/arguments.hpp"
#include "kernels/gemm/tiling.hpp"
#include "kernels/gemm/variants.hpp"
#include "kernels/printed.hpp"

namespace isotach::kernels {
namespace {

using namespace lang;

/// Past this many, tiles in shared memory are faster.
constexpr u64 most_thin_lines = 8;

/// The tuning parameters.
struct Division {
  int thin_lines = 0;    ///< That a group multiplies.
  int wide_threads = 0;  ///< Threads across the wide operand, each with a quad of its lines.
  int k_threads = 0;

  int threads() const { return wide_threads * k_threads; }
  int wide_lines() const { return wide_threads * quad; }
  /// Of the thin lines, whose sums go through shared memory together.
  int lines_at_once() const { return std::min(thin_lines, 2); }

  friend auto operator<=>(const Division&, const Division&) = default;
};

struct SkinnyKernel {
  GemmForm form;
  Division division;
  Storage a;
  Storage b;
  bool a_is_thin = true;

  std::shared_ptr<const ir::Kernel> trace() const;

  friend auto operator<=>(const SkinnyKernel&, const SkinnyKernel&) = default;
};

/// Four values of k that a thread multiplies in one pass: neighbours, or `spacing` apart.
struct Depths {
  Val<u32> first;
  int spacing;
  Val<u32> end;

  bool may_overrun(int i) const { return spacing != 1 && i != 0; }
  Val<u32> at(int i) const { return first + i * spacing; }
};

/// Some lines of an operand that one thread reads. A line past the edge repeats the last one.
template <Real T>
class Lines {
 public:
  /// All in elements.
  struct Place {
    Val<u32> offset;
    Val<u32> extent;
    Val<u32> first;
    int count;
    int spacing;
  };

  Lines(std::string name, const MatrixArgument<T>& data, Storage storage, const Place& place)
      : name_(std::move(name)),
        data_(data),
        storage_(storage),
        stride_(let(name_ + "_stride", data.leading_dimension / storage.lanes)) {
    const Val<u32> start = let(name_ + "_start", place.offset / storage.lanes);
    for (int i = 0; i < place.count; i += line_lanes()) {
      const Val<u32> line = min(place.first + i * place.spacing, place.extent - line_lanes());
      origins_.push_back(
          let(name_ + "_line", start + (storage.along_k ? line * stride_ : line / line_lanes())));
    }
  }

  /// Each line's four elements, one line after another. Those past the end of k are 0.
  std::vector<Val<T>> load(const Depths& depths) const {
    const int k_lanes = storage_.lanes / line_lanes();
    std::vector<Val<u32>> offsets;
    for (int i = 0; i < quad; i += k_lanes) {
      const Val<u32> k = depths.may_overrun(i) ? min(depths.at(i), depths.end - 1) : depths.at(i);
      offsets.push_back(let(name_ + "_at", storage_.along_k ? k / k_lanes : k * stride_));
    }
    std::vector<Val<T>> elements;
    for (const Val<u32>& origin : origins_) {
      std::vector<Val<Vec<T>>> loads;
      loads.reserve(offsets.size());
      for (const Val<u32>& at : offsets) loads.push_back(let(name_ + "_next", data_[origin + at]));
      for (int j = 0; j < line_lanes() * quad; ++j) {
        const int i = j % quad;
        const Val<T> x = loads[narrow<std::size_t>(i / k_lanes)][j / quad + i % k_lanes];
        elements.push_back(depths.may_overrun(i) ? select(depths.at(i) < depths.end, x, T{0}) : x);
      }
    }
    return elements;
  }

 private:
  int line_lanes() const { return storage_.along_k ? 1 : storage_.lanes; }

  std::string name_;
  MatrixArgument<T> data_;
  Storage storage_;
  Val<u32> stride_;                ///< The leading dimension, in loads.
  std::vector<Val<u32>> origins_;  ///< Where each load's line has k = 0.
};

/// One of A and B, as the thin operand or the wide one.
template <Real T>
struct Side {
  const MatrixArgument<T>& data;
  Storage storage;
  Val<u32> offset;
  Val<u32> extent;
  Val<u32> group;
  Val<u32> c_stride;  ///< Between the elements of C that neighbouring lines give.
};

/// Adds the products at four values of k to `sums`, which has a quad for each thin line.
template <Real T>
void multiply(const Lines<T>& thin, const Lines<T>& wide, const Depths& depths,
              std::vector<Var<Vec<T, quad>>>& sums) {
  const std::vector<Val<T>> w = wide.load(depths);
  const std::vector<Val<T>> x = thin.load(depths);
  for (std::size_t i = 0; i < quad; ++i) {
    LET(across) = pack(w[i], w[i + 4], w[i + 8], w[i + 12]);
    for (std::size_t line = 0; line < sums.size(); ++line)
      sums[line] = fma(x[line * quad + i], across, sums[line]);
  }
}

template <Real T>
void skinny(const SkinnyKernel& kernel) {
  const Division& division = kernel.division;
  describe(fmt::format("C = alpha A B{}, for a small {}. Groups: tiles of n x tiles of m x batch.",
                       kernel.form.reads_c ? " + beta C" : "", kernel.a_is_thin ? 'm' : 'n'));
  const GemmArguments<T> given(kernel.form, kernel.a, kernel.b, 1);
  const MatrixArgument<T>& c = given.c;
  const Side<T> a{given.a, kernel.a, given.work.a_offset, given.m, group_y(), c.leading_dimension};
  const Side<T> b{given.b, kernel.b, given.work.b_offset, given.n, group_x(), 1};
  const Side<T>& thin = kernel.a_is_thin ? a : b;
  const Side<T>& wide = kernel.a_is_thin ? b : a;
  group_size(division.threads());

  comment("Neighbouring threads read neighbouring addresses of the wide operand.");
  const bool along_k = wide.storage.along_k;
  LET(k_thread) = along_k ? thread_x() % division.k_threads : thread_x() / division.wide_threads;
  LET(wide_thread) = along_k ? thread_x() / division.k_threads : thread_x() % division.wide_threads;
  const bool is_spread = along_k || wide.storage.lanes == 1;
  const int spacing = is_spread ? division.wide_threads : 1;
  LET(own_line) = is_spread ? wide_thread : wide_thread * quad;
  LET(first_thin) = thin.group * division.thin_lines;
  LET(first_wide) = wide.group * division.wide_lines();
  const Lines<T> thin_lines("thin", thin.data, thin.storage,
                            {thin.offset, thin.extent, first_thin, division.thin_lines, 1});
  const Lines<T> wide_lines("wide", wide.data, wide.storage,
                            {wide.offset, wide.extent, first_wide + own_line, quad, spacing});

  std::vector<Var<Vec<T, quad>>> sums;
  sums.reserve(narrow<std::size_t>(division.thin_lines));
  for (int i = 0; i < division.thin_lines; ++i)
    sums.emplace_back(fmt::format("sums{}", i), splat<quad>(T{0}));
  const auto has_quads_of_k = [](Storage x) { return x.along_k && x.lanes == quad; };
  const bool in_quads = has_quads_of_k(kernel.a) || has_quads_of_k(kernel.b);
  FOR (k0, in_quads ? k_thread * quad : k_thread, given.work.k, division.k_threads * quad) {
    multiply(thin_lines, wide_lines, {k0, in_quads ? 1 : division.k_threads, given.work.k}, sums);
  }

  comment("Add what the threads along k have found, in their order.");
  const int at_once = division.lines_at_once();
  const Shared<T> shares("shares", {at_once, division.k_threads, division.wide_lines()},
                         Padding{1});
  for (int done = 0; done < division.thin_lines; done += at_once) {
    if (done != 0) barrier();
    for (int i = 0; i < at_once * quad; ++i) {
      shares(i / quad, k_thread, own_line + i % quad * spacing) =
          sums[narrow<std::size_t>(done + i / quad)][i % quad];
    }
    barrier();
    FOR (result, thread_x(), at_once * division.wide_lines(), division.threads()) {
      LET(row) = result / division.wide_lines();
      LET(column) = result % division.wide_lines();
      LET(thin_line) = first_thin + done + row;
      LET(wide_line) = first_wide + column;
      IF (thin_line < thin.extent && wide_line < wide.extent) {
        VAR(sum) = T{0};
        FOR (share, 0, division.k_threads) sum += shares(row, share, column);
        LET(at) = given.c_offset() + thin_line * thin.c_stride + wide_line * wide.c_stride;
        const Val<Vec<T>> product = splat(given.alpha * sum, 1);
        c[at] = kernel.form.reads_c ? fma(given.beta, c[at], product) : product;
      }
    }
  }
}

std::shared_ptr<const ir::Kernel> SkinnyKernel::trace() const {
  return detail::record_kernel("skinny_gemm", [&] {
    with_real(sum_type_of(form.type), [&]<class T>(T) { skinny<T>(*this); });
  });
}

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
