#include "kernels/gemm/problem.hpp"

#include <utility>

#include <fmt/format.h>

namespace isotach {

std::optional<std::string> check_arithmetic(const Target& target, const GemmProblem& problem) {
  if (problem.precision == Precision::exact)
    return is_half(problem.type) ? std::nullopt : check_real_type(target, problem.type);
  const std::string_view precision = name_of(problem.precision);
  if (problem.type != DType::f32)
    return fmt::format("the {} precision is for f32, not {}", precision, name_of(problem.type));
  if (target.dialect == Dialect::cuda && target.architecture >= 80) return std::nullopt;
  return fmt::format("{} lacks the {} precision, which needs a cuda device of sm_80 or later",
                     target.name, precision);
}

GemmProblem packed_problem(DType type, const GemmShape& shape) {
  return {.type = type,
          .a = packed(shape.batch, shape.m, shape.k, shape.row_major != shape.transpose_a),
          .b = packed(shape.batch, shape.k, shape.n, shape.row_major != shape.transpose_b),
          .c = packed(shape.batch, shape.m, shape.n, shape.row_major),
          .has_product = shape.k != 0,
          .wide_result = shape.wide_result && is_half(type),
          .precision = shape.precision};
}

RowMajorGemm::RowMajorGemm(const GemmProblem& problem) : GemmProblem(problem) {
  if (is_row_major(c)) return;
  a = transposed(problem.b);
  b = transposed(problem.a);
  c = transposed(problem.c);
  std::swap(a_operand, b_operand);
}

}  // namespace isotach
