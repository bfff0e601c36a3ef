#include "measure/gemm_fixture.hpp"

#include <vector>

#include "measure/gemm_check.hpp"

namespace isotach {

GemmFixture::GemmFixture(const std::shared_ptr<Context>& context, const GemmProblem& problem,
                         u64 seed)
    : problem_(problem),
      seed_(seed),
      a_(context, problem.type, span_of(problem.a)),
      b_(context, problem.type, span_of(problem.b)),
      c_(context, problem.type, span_of(problem.c)) {
  a_.fill_random(seed_);
  b_.fill_random(seed_ + 1);
}

void GemmFixture::run(const Executable& executable) {
  context().run(executable, std::array{a_.operand(), b_.operand(), c_.operand()}, inputs_);
}

std::optional<std::string> GemmFixture::verify(const Executable& executable) {
  c_.poison();
  run(executable);
  return check_result();
}

std::array<View, 3> GemmFixture::fresh_views() {
  c_.poison();
  return {a_.view(3, problem_.a), b_.view(3, problem_.b), c_.view(3, problem_.c)};
}

std::optional<std::string> GemmFixture::check_result() const {
  const std::optional<std::string> fault = with_real(problem_.type, [&]<class T>(T) {
    std::vector<T> c(span_of(problem_.c));
    c_.read<T>(0, c);
    return check_product<T>(problem_, RandomValues<T>(seed_), RandomValues<T>(seed_ + 1), c,
                            seed_ + 2);
  });
  return fault ? fault : c_.check_zones();
}

}  // namespace isotach
