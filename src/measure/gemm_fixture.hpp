#pragma once

#include "kernels/gemm/problem.hpp"
#include "measure/fixture.hpp"
#include "measure/guarded_array.hpp"

namespace isotach {

/// C = A B on random operands.
class GemmFixture final : public Fixture {
 public:
  GemmFixture(const std::shared_ptr<Context>& context, const GemmProblem& problem, u64 seed);

  Context& context() const override { return c_.context(); }
  void run(const Executable& executable) override;
  std::vector<Scalar> inputs() const override { return {inputs_.begin(), inputs_.end()}; }
  std::optional<std::string> verify(const Executable& executable) override;
  bool has_rival_threads() const override { return !context().target().dialect; }

  /// For a caller that runs the product in its own way: A, B and a poisoned C, and then the
  /// verdict.
  std::array<View, 3> fresh_views();
  std::optional<std::string> check_result() const;

 private:
  GemmProblem problem_;
  u64 seed_;
  std::array<Scalar, 2> inputs_{real_scalar(problem_.type, 1), real_scalar(problem_.type, 0)};
  GuardedArray a_;
  GuardedArray b_;
  GuardedArray c_;
};

}  // namespace isotach
