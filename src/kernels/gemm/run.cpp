#include "kernels/gemm/run.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/hash.hpp"
#include "kernels/choose.hpp"

namespace isotach {
namespace {

void check_operands(const View& a, const View& b, const View& c) {
  const auto refuse = [&](std::string_view problem, std::string_view remedy) {
    throw Error(ErrorKind::invalid_argument,
                fmt::format("gemm: A is {}, B is {} and C is {}: {}", shape_text(a), shape_text(b),
                            shape_text(c), problem),
                remedy);
  };
  if (std::min({a.rank, b.rank, c.rank}) < 2) {
    refuse("each must be a matrix or a batch of them", "give a vector the shape 1xN or Nx1");
  }
  if (a.layout.columns != b.layout.rows) {
    refuse(fmt::format("A has {} columns but B has {} rows", a.layout.columns, b.layout.rows),
           "make them equal, perhaps by transposing one");
  }
  if (c.layout.rows != a.layout.rows || c.layout.columns != b.layout.columns) {
    refuse("C is not the shape of the product",
           fmt::format("make its matrices {}x{}", a.layout.rows, b.layout.columns));
  }
  for (const View* input : {&a, &b}) {
    if (input->layout.batch == 1 || input->layout.batch == c.layout.batch) continue;
    refuse("their batches differ", "give A and B as many matrices as C, or one to use for all");
  }
  if (overlaps_itself(c.layout)) {
    refuse(fmt::format("C's matrices are {} elements apart and overlap", c.layout.batch_stride),
           "give each result elements of its own");
  }
  for (const View* input : {&a, &b}) {
    if (!share_elements(c, *input)) continue;
    refuse(fmt::format("C shares elements with {}", input == &a ? 'A' : 'B'),
           "write the product to other memory");
  }
}

Strided broadcast(Strided layout, u64 batch) {
  if (layout.batch == 1) layout.batch_stride = 0;
  layout.batch = batch;
  return layout;
}

PlanKey key_of(const GemmProblem& problem) {
  PlanKey key{stable_hash("gemm"), static_cast<u64>(problem.type),
              (problem.has_product ? 2U : 0U) + (problem.reads_c ? 1U : 0U)};
  auto* word = key.begin() + 3;
  for (const Strided& x : {problem.a, problem.b, problem.c}) {
    word = std::ranges::copy(std::array{x.batch, x.rows, x.columns, x.offset, x.batch_stride,
                                        x.row_stride, x.column_stride},
                             word)
               .out;
  }
  return key;
}

}  // namespace

void run_gemm(const View& a, const View& b, const View& c, double alpha, double beta,
              const Preference& preference) {
  Context& context = common_context("gemm", {&a, &b, &c});
  check_operands(a, b, c);

  const std::array scalars{real_scalar(c.type, alpha), real_scalar(c.type, beta)};
  const std::array rebased{rebase(a), rebase(b), rebase(c)};
  const GemmProblem problem{.type = c.type,
                            .a = broadcast(rebased[0].layout, c.layout.batch),
                            .b = broadcast(rebased[1].layout, c.layout.batch),
                            .c = rebased[2].layout,
                            .has_product = to_double(scalars[0]) != 0 && a.layout.columns != 0,
                            .reads_c = to_double(scalars[1]) != 0};
  const auto executable = kernels::load_kernel(context, key_of(problem), problem, preference);
  context.run(*executable, std::array{rebased[0].operand, rebased[1].operand, rebased[2].operand},
              scalars);
}

}  // namespace isotach
