#pragma once

// GLSL's exponential, angle and trigonometric functions.

#include <isotach/vec/lanewise.hpp>
#include <isotach/vec/operators.hpp>

// NOLINTBEGIN(modernize-use-constraints, modernize-use-std-numbers): this is C++17
namespace isotach::vec_detail {

/// The kernel language has no trigonometry.
template <class T, int N>
using IfCppReal = If<is_cpp_real<T>, BasicVec<T, N>>;

inline constexpr double pi = 3.14159265358979323846;

}  // namespace isotach::vec_detail

namespace isotach {

ISOTACH_VEC_BINARY(pow, IfReal, pow)
ISOTACH_VEC_UNARY(exp, IfReal, exp)
ISOTACH_VEC_UNARY(log, IfReal, log)
ISOTACH_VEC_UNARY(exp2, IfReal, exp2)
ISOTACH_VEC_UNARY(log2, IfReal, log2)
ISOTACH_VEC_UNARY(sqrt, IfReal, sqrt)
ISOTACH_VEC_UNARY(inversesqrt, IfReal, inversesqrt)

ISOTACH_VEC_UNARY(sin, IfCppReal, sin)
ISOTACH_VEC_UNARY(cos, IfCppReal, cos)
ISOTACH_VEC_UNARY(tan, IfCppReal, tan)
ISOTACH_VEC_UNARY(asin, IfCppReal, asin)
ISOTACH_VEC_UNARY(acos, IfCppReal, acos)
ISOTACH_VEC_UNARY(sinh, IfCppReal, sinh)
ISOTACH_VEC_UNARY(cosh, IfCppReal, cosh)
ISOTACH_VEC_UNARY(tanh, IfCppReal, tanh)
ISOTACH_VEC_UNARY(asinh, IfCppReal, asinh)
ISOTACH_VEC_UNARY(acosh, IfCppReal, acosh)
ISOTACH_VEC_UNARY(atanh, IfCppReal, atanh)

/// The angle of the point (x, y), as C's atan2.
template <class T, int N>
ISOTACH_VEC_FN vec_detail::IfCppReal<T, N> atan(const BasicVec<T, N>& y, const BasicVec<T, N>& x) {
  return vec_detail::map([](T a, T b) { return vec_detail::Lane<T>::atan2(a, b); }, y, x);
}
ISOTACH_VEC_UNARY(atan, IfCppReal, atan)

template <class T, int N>
ISOTACH_VEC_FN vec_detail::IfReal<T, N> radians(const BasicVec<T, N>& angle) {
  return angle * static_cast<vec_detail::NumberOf<T>>(vec_detail::pi / 180);
}
ISOTACH_VEC_WIDEN(radians)

template <class T, int N>
ISOTACH_VEC_FN vec_detail::IfReal<T, N> degrees(const BasicVec<T, N>& angle) {
  return angle * static_cast<vec_detail::NumberOf<T>>(180 / vec_detail::pi);
}
ISOTACH_VEC_WIDEN(degrees)

}  // namespace isotach
// NOLINTEND(modernize-use-constraints, modernize-use-std-numbers)
