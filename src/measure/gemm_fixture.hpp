#pragma once

#include <memory>

#include "kernels/gemm/problem.hpp"
#include "measure/fixture.hpp"
#include "measure/gemm_check.hpp"
#include "measure/guarded_array.hpp"

namespace isotach {

/// C = A B on random operands.
class GemmFixture final : public Fixture {
 public:
  /// What C and its zones hold before a run that is checked.
  enum class Poison : std::uint8_t {
    nan,     ///< As in BLAS, a beta of 0 must leave C unread.
    finite,  ///< A huge number, for a kernel that may multiply C by a beta of 0.
  };

  GemmFixture(const std::shared_ptr<Context>& context, const GemmProblem& problem, u64 seed,
              Poison poison = Poison::nan);

  Context& context() const override { return c_.context(); }
  void run(const Executable& executable) override;
  std::vector<Scalar> inputs() const override { return {inputs_.begin(), inputs_.end()}; }
  std::optional<std::string> verify(const Executable& executable) override;
  std::optional<double> relative_error() const override { return relative_error_; }
  bool has_rival_threads() const override { return !context().target().dialect; }

  /// For a caller that runs the product in its own way: A, B and a poisoned C, and then the
  /// verdict.
  std::array<View, 3> fresh_views();
  std::optional<std::string> check_result();

 private:
  GemmProblem problem_;
  u64 seed_;
  Poison poison_;
  std::array<Scalar, 2> inputs_{real_scalar(problem_.sum_type(), 1),
                                real_scalar(problem_.sum_type(), 0)};
  GuardedArray a_;
  GuardedArray b_;
  GuardedArray c_;
  std::unique_ptr<const ProductCheck> check_;  ///< Made for the first result, and kept.
  std::optional<double> relative_error_;
};

}  // namespace isotach
