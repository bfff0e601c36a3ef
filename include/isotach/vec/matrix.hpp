#pragma once

// The matrix types and their operators.

#include <isotach/vec/foreign.hpp>
#include <isotach/vec/geometric.hpp>
#include <isotach/vec/operators.hpp>
#include <isotach/vec/vector.hpp>

// NOLINTBEGIN(modernize-use-constraints, google-explicit-constructor): C++17; lossless conversions
namespace isotach::vec_detail {

template <int... I, class Function>
ISOTACH_VEC_FN auto vector_from(Indices<I...>, const Function& component_at) {
  // Braces evaluate from left to right, so that a traced kernel's text is the same everywhere.
  return BasicVec<decltype(component_at(0)), sizeof...(I)>{component_at(I)...};
}

/// The vector whose component i is `component_at(i)`.
template <int N, class Function>
ISOTACH_VEC_FN auto make_vector(const Function& component_at) {
  return vector_from(IndicesBelow<N>{}, component_at);
}

template <int... J, class Function>
ISOTACH_VEC_FN auto matrix_from(Indices<J...>, const Function& column_at) {
  using Column = decltype(column_at(0));
  return BasicMat<ScalarOf<Column>, sizeof...(J), lanes_of<Column>>{column_at(J)...};
}

/// The matrix whose column j is `column_at(j)`.
template <int Columns, class Function>
ISOTACH_VEC_FN auto make_matrix(const Function& column_at) {
  return matrix_from(IndicesBelow<Columns>{}, column_at);
}

/// The sum of the first `Count` columns of `m`, each times its lane of `v`.
template <int Count, class M, class V>
ISOTACH_VEC_FN auto combine_columns(const M& m, const V& v) {
  if constexpr (Count == 1) {
    return m[0] * v.x;
  } else {
    return combine_columns<Count - 1>(m, v) + m[Count - 1] * lane<Count - 1>(v);
  }
}

}  // namespace isotach::vec_detail

namespace isotach {

/// A matrix of reals, stored column by column: `m[j]` is a column and `m[j][i]` is in row i.
template <class T, int Columns, int Rows>
struct BasicMat {
  using value_type = T;
  using column_type = BasicVec<T, Rows>;

  BasicMat() = default;

  /// From scalars and vectors, column by column.
  template <class... Parts, vec_detail::If<vec_detail::add_up_to<Columns * Rows, Parts...>> = 0>
  ISOTACH_VEC_FN BasicMat(const Parts&... parts)
      : BasicMat(vec_detail::FromLanes{}, EachColumn{}, vec_detail::in_one_piece(parts)...) {}

  /// The identity times `diagonal`.
  template <class X, vec_detail::If<vec_detail::is_scalar<X>> = 0>
  ISOTACH_VEC_FN explicit BasicMat(const X& diagonal)
      : BasicMat(EachColumn{}, [&](int j, int i) { return i == j ? from(diagonal) : from(0); }) {}

  /// The top left of `other`, converted, and the identity where it does not reach.
  template <class U, int C, int R>
  ISOTACH_VEC_FN explicit BasicMat(const BasicMat<U, C, R> other)
      : BasicMat(EachColumn{}, [&](int j, int i) {
          return j < C && i < R ? from(other[j][i]) : from(i == j ? 1 : 0);
        }) {}

  /// From and to GLM's matrix of the same scalar and shape.
  template <class X,
            vec_detail::If<vec_detail::is_foreign_matrix<X, T, Columns, Rows>, bool> = true>
  ISOTACH_VEC_FN BasicMat(const X& other)
      : BasicMat(EachColumn{}, [&](int j, int i) {
          return column_type(other[static_cast<typename X::length_type>(j)])[i];
        }) {}

  template <class X, vec_detail::If<vec_detail::is_foreign_matrix<X, T, Columns, Rows>> = 0>
  ISOTACH_VEC_FN operator X() const {
    return to_foreign<X>(EachColumn{});
  }

  ISOTACH_VEC_FN static int length() { return Columns; }

  template <class Index>
  ISOTACH_VEC_FN column_type& operator[](Index j) {
    return columns_[j];
  }

  template <class Index>
  ISOTACH_VEC_FN const column_type& operator[](Index j) const {
    return columns_[j];
  }

 private:
  using EachColumn = vec_detail::IndicesBelow<Columns>;
  using EachRow = vec_detail::IndicesBelow<Rows>;

  template <int... J, class... Parts>
  ISOTACH_VEC_FN BasicMat(vec_detail::FromLanes, vec_detail::Indices<J...>, const Parts&... parts)
      : columns_{column_of<J>(EachRow{}, parts...)...} {}

  template <int... J, class Function>
  ISOTACH_VEC_FN BasicMat(vec_detail::Indices<J...>, const Function& element_at)
      : columns_{column_from(J, EachRow{}, element_at)...} {}

  template <class X>
  ISOTACH_VEC_FN static T from(const X& x) {
    return vec_detail::Lane<T>::from(x);
  }

  template <int J, int... I, class... Parts>
  ISOTACH_VEC_FN static column_type column_of(vec_detail::Indices<I...>, const Parts&... parts) {
    return {vec_detail::component<J * Rows + I>(parts...)...};
  }

  template <int... I, class Function>
  ISOTACH_VEC_FN static column_type column_from(int j, vec_detail::Indices<I...>,
                                                const Function& element_at) {
    return {element_at(j, I)...};
  }

  template <class X, int... J>
  ISOTACH_VEC_FN X to_foreign(vec_detail::Indices<J...>) const {
    return X(vec_detail::to_foreign<typename X::col_type, T>(columns_[J], EachRow{})...);
  }

  column_type columns_[static_cast<vec_detail::Size>(Columns)];  // NOLINT(modernize-avoid-c-arrays)
};

using mat2 = BasicMat<float, 2>;
using mat3 = BasicMat<float, 3>;
using mat4 = BasicMat<float, 4>;
using dmat2 = BasicMat<double, 2>;
using dmat3 = BasicMat<double, 3>;
using dmat4 = BasicMat<double, 4>;

static_assert(sizeof(mat2) == 16 && alignof(mat2) == 8);
static_assert(sizeof(mat3) == 36 && alignof(mat3) == 4);
static_assert(sizeof(mat4) == 64 && alignof(mat4) == 16);

// A scalar beside a matrix goes into each element.
// clang-format off
#define ISOTACH_MAT_WITH_SCALAR(op)                                                               \
  template <class T, int C, int R, class X, vec_detail::If<vec_detail::is_scalar<X>> = 0>         \
  ISOTACH_VEC_FN auto operator op(const BasicMat<T, C, R>& m, const X& x) {                       \
    return vec_detail::make_matrix<C>([&](int j) { return m[j] op x; });                          \
  }                                                                                               \
  template <class T, int C, int R, class X, vec_detail::If<vec_detail::is_scalar<X>> = 0>         \
  ISOTACH_VEC_FN auto operator op(const X& x, const BasicMat<T, C, R>& m) {                       \
    return vec_detail::make_matrix<C>([&](int j) { return x op m[j]; });                          \
  }                                                                                               \
  template <class T, int C, int R, class X>                                                       \
  ISOTACH_VEC_FN auto operator op##=(BasicMat<T, C, R>& m, const X& x) -> decltype(m = m op x) {  \
    return m = m op x;                                                                            \
  }
// clang-format on

#define ISOTACH_MAT_ELEMENTWISE(op)                                                         \
  template <class T, class U, int C, int R>                                                 \
  ISOTACH_VEC_FN auto operator op(const BasicMat<T, C, R>& a, const BasicMat<U, C, R>& b) { \
    return vec_detail::make_matrix<C>([&](int j) { return a[j] op b[j]; });                 \
  }                                                                                         \
  ISOTACH_MAT_WITH_SCALAR(op)

ISOTACH_MAT_ELEMENTWISE(+)
ISOTACH_MAT_ELEMENTWISE(-)
ISOTACH_MAT_ELEMENTWISE(/)
ISOTACH_MAT_WITH_SCALAR(*)

#undef ISOTACH_MAT_ELEMENTWISE
#undef ISOTACH_MAT_WITH_SCALAR

template <class T, int C, int R>
ISOTACH_VEC_FN BasicMat<T, C, R> operator+(const BasicMat<T, C, R>& m) {
  return m;
}

template <class T, int C, int R>
ISOTACH_VEC_FN BasicMat<T, C, R> operator-(const BasicMat<T, C, R>& m) {
  return vec_detail::make_matrix<C>([&](int j) { return -m[j]; });
}

/// A matrix times a column.
template <class T, int C, int R, class V, vec_detail::If<vec_detail::lanes_of<V> == C> = 0>
ISOTACH_VEC_FN vec_detail::Common<BasicVec<T, R>, BasicVec<vec_detail::ScalarOf<V>, R>> operator*(
    const BasicMat<T, C, R>& m, const V& v) {
  return vec_detail::combine_columns<C>(m, vec_detail::in_one_piece(v));
}

/// A row times a matrix.
template <class T, int C, int R, class V, vec_detail::If<vec_detail::lanes_of<V> == R> = 0>
ISOTACH_VEC_FN auto operator*(const V& v, const BasicMat<T, C, R>& m) {
  return vec_detail::make_vector<C>([&](int j) { return dot(v, m[j]); });
}

template <class T, class U, int C, int K, int R>
ISOTACH_VEC_FN auto operator*(const BasicMat<T, K, R>& a, const BasicMat<U, C, K>& b) {
  return vec_detail::make_matrix<C>([&](int j) { return a * b[j]; });
}

template <class T, class U, int C, int R>
ISOTACH_VEC_FN auto operator==(const BasicMat<T, C, R>& a, const BasicMat<U, C, R>& b) {
  return all(vec_detail::make_vector<C>([&](int j) { return a[j] == b[j]; }));
}

template <class T, class U, int C, int R>
ISOTACH_VEC_FN auto operator!=(const BasicMat<T, C, R>& a, const BasicMat<U, C, R>& b) {
  return !(a == b);
}

}  // namespace isotach
// NOLINTEND(modernize-use-constraints, google-explicit-constructor)
