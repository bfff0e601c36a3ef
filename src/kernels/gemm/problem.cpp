#include "kernels/gemm/problem.hpp"

#include <utility>

namespace isotach {

GemmProblem packed_problem(DType type, const GemmShape& shape) {
  return {.type = type,
          .a = packed(shape.batch, shape.m, shape.k, shape.row_major != shape.transpose_a),
          .b = packed(shape.batch, shape.k, shape.n, shape.row_major != shape.transpose_b),
          .c = packed(shape.batch, shape.m, shape.n, shape.row_major),
          .has_product = shape.k != 0};
}

RowMajorGemm::RowMajorGemm(const GemmProblem& problem) : GemmProblem(problem) {
  if (is_row_major(c)) return;
  a = transposed(problem.b);
  b = transposed(problem.a);
  c = transposed(problem.c);
  std::swap(a_operand, b_operand);
}

}  // namespace isotach
