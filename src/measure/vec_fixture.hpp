#pragma once

#include <vector>

#include "kernels/vec/problem.hpp"
#include "measure/fixture.hpp"
#include "measure/guarded_array.hpp"

namespace isotach {

/// One workload of `bench vec` on random operands. Every library's plan runs on the same ones.
class VecFixture final : public Fixture {
 public:
  VecFixture(const std::shared_ptr<Context>& context, const kernels::vec::Problem& problem,
             u64 seed);

  Context& context() const override { return out_.context(); }
  void run(const Executable& executable) override;
  std::optional<std::string> verify(const Executable& executable) override;

 private:
  GuardedArray a_;
  GuardedArray b_;
  GuardedArray out_;
  std::vector<float> expected_;
  float tolerance_;
};

}  // namespace isotach
