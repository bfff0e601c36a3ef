#pragma once

#include <array>
#include <string_view>

#include "base/dtype.hpp"
#include "runtime/plan.hpp"
#include "runtime/strided.hpp"
#include "runtime/variant.hpp"

namespace isotach {

/// What a GEMM may ask of the device's own scratch memory.
inline constexpr u64 default_scratch_limit = 512 * mib;

/// C = alpha A B + beta C. Transposes, layouts and leading dimensions are all in the strides.
struct GemmProblem {
  /// The operands and the scalar inputs that its plans are run with.
  enum Operand : std::uint8_t { operand_a, operand_b, operand_c };
  static constexpr Input alpha{0};
  static constexpr Input beta{1};

  DType type = DType::f32;  ///< Of A and B.
  Strided a{};              ///< batch x m x k
  Strided b{};              ///< batch x k x n
  Strided c{};              ///< batch x m x n
  /// As in BLAS, a zero alpha or beta means that its operands are not read: they may hold NaN.
  bool has_product = true;
  bool reads_c = false;
  bool wide_result = false;  ///< C is f32, though A and B have 16 bits.
  /// The least that will do. A kernel that is exact serves for all three.
  Precision precision = Precision::exact;
  u64 scratch_limit = default_scratch_limit;  ///< In bytes. No plan asks for more.

  /// Of the sums, and of alpha and beta.
  DType sum_type() const { return sum_type_of(type); }
  DType c_type() const { return wide_result ? sum_type() : type; }

  u64 m() const { return c.rows; }
  u64 n() const { return c.columns; }
  u64 k() const { return a.columns; }
  u64 batch() const { return c.batch; }
};

using GemmVariant = Variant<GemmProblem>;

/// Why `target` lacks the problem's type or precision, if it does.
std::optional<std::string> check_arithmetic(const Target& target, const GemmProblem& problem);

/// A packed problem in the terms of BLAS: all of it but the type of A and B.
struct GemmShape {
  u64 m = 0;
  u64 n = 0;
  u64 k = 0;
  u64 batch = 1;
  bool transpose_a = false;
  bool transpose_b = false;
  bool row_major = true;
  bool wide_result = false;
  Precision precision = Precision::exact;
};

GemmProblem packed_problem(DType type, const GemmShape& shape);

/// The same sums as a problem whose C is row-major, which is all that kernels handle: a
/// column-major C is the row-major transpose, B' A'. `a_operand` then says where "A" comes from.
struct RowMajorGemm : GemmProblem {
  explicit RowMajorGemm(const GemmProblem& problem);

  int a_operand = operand_a;
  int b_operand = operand_b;
};

}  // namespace isotach
