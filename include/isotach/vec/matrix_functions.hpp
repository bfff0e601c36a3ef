#pragma once

// GLSL's matrix functions. The inverse of a singular matrix is undefined.
// Those that take columns apart take the matrix by value, for the reason given at `in_one_piece`.

#include <isotach/vec/geometric.hpp>
#include <isotach/vec/matrix.hpp>

namespace isotach::vec_detail {

/// The twelve 2 x 2 minors of a 4 x 4 matrix's left and right halves, three to a vector.
template <class T>
struct Minors {
  ISOTACH_VEC_FN explicit Minors(const BasicMat<T, 4> m)
      : left(cross(Top(m[0]), Top(m[1]))),
        right(cross(Top(m[2]), Top(m[3]))),
        left_with_last_row(Top(m[0]) * m[1].w - Top(m[1]) * m[0].w),
        right_with_last_row(Top(m[2]) * m[3].w - Top(m[3]) * m[2].w) {}

  /// Laplace's expansion by the two halves.
  ISOTACH_VEC_FN T determinant() const {
    return dot(left, right_with_last_row) + dot(right, left_with_last_row);
  }

  using Top = BasicVec<T, 3>;
  Top left, right, left_with_last_row, right_with_last_row;
};

}  // namespace isotach::vec_detail

// NOLINTBEGIN(modernize-use-constraints, readability-identifier-naming): C++17; GLSL's names
namespace isotach {

template <class T, class U, int C, int R>
ISOTACH_VEC_FN auto matrixCompMult(const BasicMat<T, C, R>& a, const BasicMat<U, C, R>& b) {
  return vec_detail::make_matrix<C>([&](int j) { return a[j] * b[j]; });
}

template <class Column, class Row, class V = vec_detail::Common<Row>,
          vec_detail::If<vec_detail::is_vector<Column> && vec_detail::is_vector<Row>> = 0>
ISOTACH_VEC_FN auto outerProduct(const Column& column, const Row& row) {
  const V factors(row);
  return vec_detail::make_matrix<V::length()>([&](int j) { return column * factors[j]; });
}

template <class T, int C, int R>
ISOTACH_VEC_FN BasicMat<T, R, C> transpose(const BasicMat<T, C, R> m) {
  return vec_detail::make_matrix<R>(
      [&](int i) { return vec_detail::make_vector<C>([&](int j) { return m[j][i]; }); });
}

template <class T>
ISOTACH_VEC_FN T determinant(const BasicMat<T, 2> m) {
  return m[0].x * m[1].y - m[1].x * m[0].y;
}

template <class T>
ISOTACH_VEC_FN T determinant(const BasicMat<T, 3>& m) {
  return dot(m[0], cross(m[1], m[2]));
}

template <class T>
ISOTACH_VEC_FN T determinant(const BasicMat<T, 4> m) {
  return vec_detail::Minors<T>(m).determinant();
}

template <class T>
ISOTACH_VEC_FN BasicMat<T, 2> inverse(const BasicMat<T, 2> m) {
  return BasicMat<T, 2>(m[1].y, -m[0].y, -m[1].x, m[0].x) * (1 / determinant(m));
}

template <class T>
ISOTACH_VEC_FN BasicMat<T, 3> inverse(const BasicMat<T, 3>& m) {
  const BasicMat<T, 3> cofactors(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1]));
  return transpose(cofactors) * (1 / dot(m[0], cofactors[0]));
}

template <class T>
ISOTACH_VEC_FN BasicMat<T, 4> inverse(const BasicMat<T, 4> m) {
  const vec_detail::Minors<T> minors(m);
  const auto& [left, right, left_with_last_row, right_with_last_row] = minors;
  const BasicVec<T, 3> a(m[0]);
  const BasicVec<T, 3> b(m[1]);
  const BasicVec<T, 3> c(m[2]);
  const BasicVec<T, 3> d(m[3]);
  const BasicMat<T, 4> cofactors(cross(b, right_with_last_row) + right * m[1].w, -dot(b, right),  //
                                 cross(right_with_last_row, a) - right * m[0].w, dot(a, right),   //
                                 cross(d, left_with_last_row) + left * m[3].w, -dot(d, left),     //
                                 cross(left_with_last_row, c) - left * m[2].w, dot(c, left));
  return transpose(cofactors) * (1 / minors.determinant());
}

}  // namespace isotach
// NOLINTEND(modernize-use-constraints, readability-identifier-naming)
