#include "measure/gemm_fixture.hpp"

#include <algorithm>
#include <vector>

#include <fmt/format.h>

#include "measure/gemm_check.hpp"

namespace isotach {
namespace {

template <Real T>
constexpr T finite_poison = static_cast<T>(1e30);

}  // namespace

GemmFixture::GemmFixture(const std::shared_ptr<Context>& context, const GemmProblem& problem,
                         u64 seed, Poison poison)
    : problem_(problem),
      seed_(seed),
      poison_(poison),
      a_(context, problem.type, span_of(problem.a)),
      b_(context, problem.type, span_of(problem.b)),
      c_(context, problem.type, span_of(problem.c)) {
  a_.fill_random(seed_);
  b_.fill_random(seed_ + 1);
  if (poison == Poison::nan) return;
  with_real(problem.type,
            [&]<class T>(T) { c_.set_poison(std::as_bytes(std::span(&finite_poison<T>, 1))); });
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
    std::optional<std::string> wrong = check_product<T>(problem_, RandomValues<T>(seed_),
                                                        RandomValues<T>(seed_ + 1), c, seed_ + 2);
    if (!wrong || poison_ == Poison::nan) return wrong;
    if (const auto unwritten = std::ranges::count(c, finite_poison<T>); unwritten != 0) {
      *wrong += fmt::format(", and {} of the {} elements still hold the {} that C began with",
                            unwritten, c.size(), finite_poison<T>);
    }
    return wrong;
  });
  return fault ? fault : c_.check_zones();
}

}  // namespace isotach
