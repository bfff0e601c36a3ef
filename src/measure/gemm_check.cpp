#include "measure/gemm_check.hpp"

#include <array>
#include <cmath>
#include <type_traits>
#include <vector>

#include <fmt/format.h>

namespace isotach {
namespace {

// An element may be off by this many roundings of |row of A| |column of B|. On random operands a
// sum in any order has a standard error of at most 0.4 such roundings, and tf32 has over 50.
constexpr double allowed_roundings = 16;

// A row's projection is suspect well before it could hide one bad element in its noise. A false
// alarm costs only time.
constexpr double suspect_roundings = 3;

constexpr u64 most_products_in_full = u64{1} << 24U;
constexpr std::size_t projections = 2;

/// The check of one matrix of the batch.
template <Real T>
class ProductCheck {
  using Wide = std::conditional_t<std::is_same_v<T, f32>, double, long double>;
  using Projected = std::array<Wide, projections>;

 public:
  ProductCheck(const GemmProblem& problem, u64 matrix, RandomValues<T> a, RandomValues<T> b,
               std::span<const T> c)
      : problem_(problem), matrix_(matrix), a_(a), b_(b), c_(c) {}

  /// Which rows fail their projections.
  std::vector<char> suspect_rows(u64 seed) const {
    // No weight is near 0, so no element goes unseen.
    const RandomValues<f64> random(seed);
    const auto weight = [&](u64 j, std::size_t r) {
      const double value = random[j * projections + r];
      return (value + std::copysign(1.0, value)) / 2;
    };

    std::vector<Projected> b_weighted(problem_.k());
    double b_squares = 0;
#pragma omp parallel for reduction(+ : b_squares)
    for (u64 p = 0; p < problem_.k(); ++p) {
      for (u64 j = 0; j < problem_.n(); ++j) {
        const Wide element = b(p, j);
        b_squares += static_cast<double>(element * element);
        for (std::size_t r = 0; r < projections; ++r) b_weighted[p][r] += element * weight(j, r);
      }
    }

    std::vector<char> suspect(problem_.m());
#pragma omp parallel for
    for (u64 i = 0; i < problem_.m(); ++i) {
      Projected difference{};
      double a_squares = 0;
      for (u64 p = 0; p < problem_.k(); ++p) {
        const Wide element = a(i, p);
        a_squares += static_cast<double>(element * element);
        for (std::size_t r = 0; r < projections; ++r) difference[r] += element * b_weighted[p][r];
      }
      for (u64 j = 0; j < problem_.n(); ++j) {
        for (std::size_t r = 0; r < projections; ++r) difference[r] -= c(i, j) * weight(j, r);
      }
      const double limit = suspect_roundings * unit_roundoff<T> * std::sqrt(a_squares * b_squares);
      for (const Wide value : difference) {
        if (!(std::abs(value) <= limit)) suspect[i] = 1;  // written so that NaN fails
      }
    }
    return suspect;
  }

  std::optional<std::string> check_row(u64 i) const {
    for (u64 j = 0; j < problem_.n(); ++j) {
      Wide expected = 0;
      Wide a_squares = 0;
      Wide b_squares = 0;
      for (u64 p = 0; p < problem_.k(); ++p) {
        const Wide x = a(i, p);
        const Wide y = b(p, j);
        expected += x * y;
        a_squares += x * x;
        b_squares += y * y;
      }
      const Wide limit = allowed_roundings * unit_roundoff<T> * std::sqrt(a_squares * b_squares);
      if (std::abs(c(i, j) - expected) <= limit) continue;
      return fmt::format("C{}[{}][{}] is {}, not {}",
                         problem_.batch() > 1 ? fmt::format("[{}]", matrix_) : "", i, j,
                         static_cast<T>(c(i, j)), static_cast<T>(expected));
    }
    return std::nullopt;
  }

 private:
  Wide a(u64 i, u64 p) const { return a_[index_of(problem_.a, matrix_, i, p)]; }
  Wide b(u64 p, u64 j) const { return b_[index_of(problem_.b, matrix_, p, j)]; }
  Wide c(u64 i, u64 j) const { return c_[index_of(problem_.c, matrix_, i, j)]; }

  const GemmProblem& problem_;
  u64 matrix_;
  RandomValues<T> a_;
  RandomValues<T> b_;
  std::span<const T> c_;
};

}  // namespace

template <Real T>
std::optional<std::string> check_product(const GemmProblem& problem, RandomValues<T> a,
                                         RandomValues<T> b, std::span<const T> c, u64 seed) {
  const bool in_full =
      saturating_multiply(element_count(problem.c), problem.k()) <= most_products_in_full;
  for (u64 matrix = 0; matrix < problem.batch(); ++matrix) {
    const ProductCheck<T> check(problem, matrix, a, b, c);
    const std::vector<char> suspect =
        in_full ? std::vector<char>(problem.m(), 1) : check.suspect_rows(seed + matrix);
    for (u64 i = 0; i < problem.m(); ++i) {
      if (suspect[i] == 0) continue;
      if (auto fault = check.check_row(i)) return fault;
    }
  }
  return std::nullopt;
}

template std::optional<std::string> check_product(const GemmProblem&, RandomValues<f32>,
                                                  RandomValues<f32>, std::span<const f32>, u64);
template std::optional<std::string> check_product(const GemmProblem&, RandomValues<f64>,
                                                  RandomValues<f64>, std::span<const f64>, u64);

}  // namespace isotach
