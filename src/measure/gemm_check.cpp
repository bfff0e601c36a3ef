#include "measure/gemm_check.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numeric>
#include <vector>

#include <fmt/format.h>

#include "measure/gemm_reference.hpp"
#include "measure/gemm_tolerance.hpp"

namespace isotach {
namespace {

// As shares of an element's tolerance: the standard error that right sums stay under, and the most
// that the sample's may be, if it has enough elements to tell.
constexpr double usual_error = 1.0 / 16;
constexpr double most_standard_error = 1.0 / 6;
constexpr std::size_t enough_for_statistics = 64;

// A block this many standard errors out is suspect. A false alarm costs only time.
constexpr double suspect_deviations = 4;

constexpr u64 sample_side = 64;
constexpr std::array<u64, 4> tail_lengths{512, 64, 8, 1};

double real(u64 count) { return static_cast<double>(count); }

std::vector<u64> range(u64 first, u64 end) {
  std::vector<u64> all(end - first);
  std::iota(all.begin(), all.end(), first);
  return all;
}

/// At most `count` indices, evenly spread from the first to the last.
std::vector<u64> spread(u64 extent, u64 count) {
  std::vector<u64> all(std::min(extent, count));
  for (u64 i = 1; i < all.size(); ++i) all[i] = i * (extent - 1) / (all.size() - 1);
  return all;
}

Grid sample_of(const GemmProblem& problem) {
  constexpr u64 elements = sample_side * sample_side;
  const u64 rows = std::min(problem.m(), elements / std::min(problem.n(), sample_side));
  const u64 columns = std::min(problem.n(), elements / rows);
  return {spread(problem.batch(), elements / (rows * columns)),
          {spread(problem.m(), rows)},
          {spread(problem.n(), columns)}};
}

/// No weight is near 0, so no element goes unseen.
Bands bands_over(u64 extent, u64 width, u64 seed) {
  Bands bands{.width = width};
  for (u64 start = 0; start < extent; start += width) bands.starts.push_back(start);
  const RandomValues<f64> random(seed);
  for (u64 i = 0; width != 1 && i < extent; ++i)
    bands.weights.push_back((random[i] + std::copysign(3.0, random[i])) / 4);
  return bands;
}

Grid blocks_of(const GemmProblem& problem, u64 seed) {
  constexpr double products_per_element = 8;
  constexpr double least_products = 0x1p24;
  constexpr double most_blocks = 0x1p22;
  const double outputs = real(element_count(problem.c));
  const double elements = real(element_count(problem.a)) + real(element_count(problem.b)) + outputs;
  const double products = std::max(products_per_element * elements, least_products);
  const double blocks = std::min(products / real(problem.k()), most_blocks);
  const auto side = [](double wanted, u64 extent) {
    return std::min(static_cast<u64>(std::ceil(wanted)), extent);
  };
  const double area = outputs / blocks;
  const u64 height = side(area / real(side(std::sqrt(area), problem.n())), problem.m());
  return {range(0, problem.batch()), bands_over(problem.m(), height, seed),
          bands_over(problem.n(), side(area / real(height), problem.n()), seed + 1)};
}

template <class In, class Out>
class TypedCheck final : public ProductCheck {
 public:
  TypedCheck(const GemmProblem& problem, u64 seed)
      : problem_(problem),
        a_(seed),
        b_(seed + 1),
        blocks_(problem, a_, b_, blocks_of(problem, seed + 2)),
        sample_(problem, a_, b_, sample_of(problem)) {
    for (const u64 length : tail_lengths) {
      if (length < problem.k())
        tails_.emplace_back(problem, a_, b_, sample_.grid(), problem.k() - length);
    }
  }

  Judgement judge(Bytes c) const override {
    const std::vector<Element> sample = elements_of(sample_, c);
    const double standard_error = root_mean_square(sample, &Element::badness);
    Judgement judgement{first_fault(sample), root_mean_square(sample, &Element::error) /
                                                 root_mean_square(sample, &Element::expected)};
    if (!judgement.fault && sample.size() >= enough_for_statistics)
      judgement.fault = statistical_fault(sample, standard_error);

    const bool is_wrong = judgement.fault.has_value();
    for (const std::size_t block :
         suspects(c, is_wrong ? usual_error : std::max(usual_error, standard_error))) {
      const auto fault = first_fault(elements_of({problem_, a_, b_, elements_in(block)}, c));
      if (fault) judgement.fault = fault;
      // If the verdict is known, this look was only to name an earlier element than the sample can.
      if (judgement.fault) break;
    }
    return judgement;
  }

 private:
  struct Element {
    std::array<u64, 3> at;
    double actual;
    double expected;
    double error;
    double badness;  ///< The error that rounding to C's type cannot explain, over the tolerance.
  };

  Out read(Bytes c, u64 matrix, u64 row, u64 column) const {
    std::array<std::byte, sizeof(Out)> bytes{};
    std::memcpy(bytes.data(), &c[index_of(problem_.c, matrix, row, column) * sizeof(Out)],
                sizeof(Out));
    return std::bit_cast<Out>(bytes);
  }

  /// For a grid of single elements.
  std::vector<Element> elements_of(const GridProduct<In>& truth, Bytes c) const {
    const Grid& grid = truth.grid();
    std::vector<Element> elements;
    for (std::size_t i = 0; i < grid.size(); ++i) {
      const Grid::Place place = grid.place(i);
      const std::array at{grid.matrices[place.matrix], grid.rows.starts[place.row],
                          grid.columns.starts[place.column]};
      const Out actual = read(c, at[0], at[1], at[2]);
      const auto error = static_cast<double>(widened(actual) - truth.sum(i));
      const double excess = std::abs(error) - rounding_tolerance(actual);
      elements.push_back(
          {at, widened(actual), static_cast<double>(truth.sum(i)), error,
           excess <= 0 ? 0 : excess / (tolerance_ * std::sqrt(truth.squared_norms(place)))});
    }
    return elements;
  }

  static double root_mean_square(const std::vector<Element>& elements, double Element::* field) {
    double squares = 0;
    for (const Element& element : elements) squares += element.*field * element.*field;
    return std::sqrt(squares / real(elements.size()));
  }

  std::string describe(const Element& element) const {
    using Shown = decltype(widened(Out{}));
    const auto [matrix, row, column] = element.at;
    return fmt::format("C{}[{}][{}] is {}, not {}",
                       problem_.batch() > 1 ? fmt::format("[{}]", matrix) : "", row, column,
                       static_cast<Shown>(element.actual), static_cast<Shown>(element.expected));
  }

  std::optional<std::string> first_fault(const std::vector<Element>& elements) const {
    for (const Element& element : elements) {
      if (!(element.badness <= 1)) return describe(element);  // written so that NaN fails
    }
    return std::nullopt;
  }

  /// In a very long sum a few terms are smaller than the tolerance. If they are missing, though,
  /// the errors lean towards their negatives, by more than chance can explain.
  static bool lacks(const std::vector<Element>& sample, const GridProduct<In>& tail) {
    constexpr double certain_deviations = 7;
    double lean = 0;
    double lean_squares = 0;
    double tail_squares = 0;
    for (std::size_t i = 0; i < sample.size(); ++i) {
      const auto terms = static_cast<double>(tail.sum(i));
      const double product = -sample[i].error * terms;
      lean += product;
      lean_squares += product * product;
      tail_squares += terms * terms;
    }
    return lean > tail_squares / 2 && lean > certain_deviations * std::sqrt(lean_squares);
  }

  std::optional<std::string> statistical_fault(const std::vector<Element>& sample,
                                               double standard_error) const {
    const std::string worst = describe(std::ranges::max(sample, {}, &Element::badness));
    if (std::ranges::any_of(tails_, [&](const auto& tail) { return lacks(sample, tail); }))
      return worst + ": the sums lack their last terms";
    if (standard_error > most_standard_error) return worst + ": the sums are too imprecise";
    return std::nullopt;
  }

  bool is_suspect(Bytes c, std::size_t block, double standard_error) const {
    const Grid& grid = blocks_.grid();
    const Grid::Place at = grid.place(block);
    Wide<In> sum = 0;
    double rounding_squares = 0;
    for (u64 i = grid.rows.starts[at.row]; i < grid.rows.end(at.row); ++i) {
      for (u64 j = grid.columns.starts[at.column]; j < grid.columns.end(at.column); ++j) {
        const Out value = read(c, at.matrix, i, j);
        const Wide<In> weight = Wide<In>{grid.rows.weight(i)} * grid.columns.weight(j);
        sum += weight * widened(value);
        const double rounding = static_cast<double>(weight) * rounding_tolerance(value);
        if (Half<Out>) rounding_squares += rounding * rounding;
      }
    }
    const double sum_error = standard_error * tolerance_;
    const double variance =
        rounding_squares / 3 + sum_error * sum_error * blocks_.squared_norms(at);
    return !(std::abs(sum - blocks_.sum(block)) - suspect_deviations * std::sqrt(variance) <= 0);
  }

  std::vector<std::size_t> suspects(Bytes c, double standard_error) const {
    std::vector<char> flags(blocks_.grid().size());
#pragma omp parallel for if (c.size() > 64 * kib)
    for (std::size_t block = 0; block < flags.size(); ++block)
      flags[block] = is_suspect(c, block, standard_error) ? 1 : 0;
    std::vector<std::size_t> blocks;
    for (std::size_t block = 0; block < flags.size(); ++block) {
      if (flags[block] != 0) blocks.push_back(block);
    }
    return blocks;
  }

  Grid elements_in(std::size_t block) const {
    const Grid& grid = blocks_.grid();
    const Grid::Place at = grid.place(block);
    return {{at.matrix},
            {range(grid.rows.starts[at.row], grid.rows.end(at.row))},
            {range(grid.columns.starts[at.column], grid.columns.end(at.column))}};
  }

  GemmProblem problem_;
  double tolerance_ = sum_tolerance(problem_);
  RandomValues<In> a_;
  RandomValues<In> b_;
  GridProduct<In> blocks_;
  GridProduct<In> sample_;
  std::vector<GridProduct<In>> tails_;  ///< The sample's last terms alone.
};

}  // namespace

std::unique_ptr<const ProductCheck> ProductCheck::make(const GemmProblem& problem, u64 seed) {
  ensure(element_count(problem.c) != 0 && problem.k() != 0, "an empty product to check");
  return with_float(problem.type, [&]<class T>(T) -> std::unique_ptr<const ProductCheck> {
    if constexpr (Half<T>) {
      if (problem.wide_result) return std::make_unique<TypedCheck<T, f32>>(problem, seed);
    }
    return std::make_unique<TypedCheck<T, T>>(problem, seed);
  });
}

}  // namespace isotach
