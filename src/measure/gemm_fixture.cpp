#include "measure/gemm_fixture.hpp"

#include <algorithm>
#include <memory>

#include <fmt/format.h>

namespace isotach {
namespace {

template <Real T>
constexpr T finite_poison = static_cast<T>(1e30);

/// Memory whose pages all the threads have touched. For one thread to touch a gigabyte, as a
/// vector's does, takes longer than to check it.
class HostBytes {
 public:
  explicit HostBytes(u64 size) : bytes_(std::make_unique_for_overwrite<Array>(size)), size_(size) {
#pragma omp parallel for if (size > 16 * mib)
    for (u64 i = 0; i < size; i += 4 * kib) bytes_[i] = {};
  }

  std::span<std::byte> span() const { return {bytes_.get(), size_}; }

 private:
  using Array = std::byte[];  // NOLINT(*-avoid-c-arrays): no container leaves memory untouched

  std::unique_ptr<Array> bytes_;
  u64 size_;
};

}  // namespace

GemmFixture::GemmFixture(const std::shared_ptr<Context>& context, const GemmProblem& problem,
                         u64 seed, Poison poison)
    : problem_(problem),
      seed_(seed),
      poison_(poison),
      a_(context, problem.type, span_of(problem.a)),
      b_(context, problem.type, span_of(problem.b)),
      c_(context, problem.c_type(), span_of(problem.c)) {
  a_.fill_random(seed_);
  b_.fill_random(seed_ + 1);
  if (poison == Poison::nan) return;
  with_real(problem.c_type(),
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

std::optional<std::string> GemmFixture::check_result() {
  const u64 count = span_of(problem_.c);
  const HostBytes c(count * size_of(problem_.c_type()));
  c_.read_all(c.span());
  if (!check_) check_ = ProductCheck::make(problem_, seed_);
  Judgement judgement = check_->judge(c.span());
  relative_error_ = judgement.relative_error;
  if (!judgement.fault) return c_.check_zones();
  if (poison_ == Poison::nan) return judgement.fault;

  const std::span<const std::byte> poison = c_.poison_element();
  u64 unwritten = 0;
  for (u64 i = 0; i < count; ++i) {
    if (std::ranges::equal(c.span().subspan(i * poison.size(), poison.size()), poison)) ++unwritten;
  }
  if (unwritten == 0) return judgement.fault;
  return fmt::format("{}, and {} of the {} elements still hold the {} that C began with",
                     *judgement.fault, unwritten, count, finite_poison<f64>);
}

}  // namespace isotach
