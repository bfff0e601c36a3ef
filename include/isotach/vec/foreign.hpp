#pragma once

// Other libraries' vectors and matrices, known by their shape so that none has to be included.

#include <isotach/vec/traits.hpp>

// NOLINTBEGIN(modernize-use-constraints): this is C++17
namespace isotach::vec_detail {

/// Whether X has a member of type T that is called x (for lane 0), y, z or w.
template <class X, class T, int I, class = int>
inline constexpr bool has_lane = false;
template <class X, class T>
inline constexpr bool has_lane<X, T, 0, If<is_same<decltype(some<X>().x), T>>> = true;
template <class X, class T>
inline constexpr bool has_lane<X, T, 1, If<is_same<decltype(some<X>().y), T>>> = true;
template <class X, class T>
inline constexpr bool has_lane<X, T, 2, If<is_same<decltype(some<X>().z), T>>> = true;
template <class X, class T>
inline constexpr bool has_lane<X, T, 3, If<is_same<decltype(some<X>().w), T>>> = true;

/// CUDA's, HIP's and GLM's vectors: N named lanes, and no room for anything else.
template <class X, class T, int N, class = int>
inline constexpr bool has_named_lanes = false;
template <class X, class T, int N>
inline constexpr bool has_named_lanes<X, T, N, If<has_lane<X, T, 0> && has_lane<X, T, 1>>> =
    has_lane<X, T, 2> == (N > 2) && has_lane<X, T, 3> == (N > 3) &&
    (sizeof(X) == N * sizeof(T) ||
     (N == 3 && sizeof(X) == 4 * sizeof(T) && alignof(X) > sizeof(T)));

/// SYCL's vectors, whose lanes have only numbers.
template <class X, class T, int N, class = int>
inline constexpr bool has_numbered_lanes = false;
template <class X, class T, int N>
inline constexpr bool
    has_numbered_lanes<X, T, N, If<is_same<typename X::element_type, T> && X::size() == N>> = true;

template <class X, class T, int N>
inline constexpr bool is_foreign_vector =
    lanes_of<X> < 0 && (has_named_lanes<X, T, N> || has_numbered_lanes<X, T, N>);

/// GLM's matrices.
template <class X, class T, int Columns, int Rows, class = int>
inline constexpr bool is_foreign_matrix = false;
template <class X, class T, int Columns, int Rows>
inline constexpr bool
    is_foreign_matrix<X, T, Columns, Rows, If<is_foreign_vector<typename X::col_type, T, Rows>>> =
        sizeof(X) == Columns * sizeof(typename X::col_type);

/// Lane I of anything with named lanes.
template <int I, class X>
ISOTACH_VEC_FN auto& named_lane(X& vector) {
  if constexpr (I == 0) {
    return vector.x;
  } else if constexpr (I == 1) {
    return vector.y;
  } else if constexpr (I == 2) {
    return vector.z;
  } else {
    return vector.w;
  }
}

template <class T, int I, class X>
ISOTACH_VEC_FN T foreign_lane(const X& vector) {
  if constexpr (has_lane<X, T, I>) {
    return named_lane<I>(vector);
  } else {
    return vector[I];
  }
}

template <class X, class T, class V, int... I>
ISOTACH_VEC_FN X to_foreign(const V vector, Indices<I...>) {
  if constexpr (has_lane<X, T, 0>) {
    X result{};  // By name, since a constructor may take its lanes in another order.
    ((named_lane<I>(result) = named_lane<I>(vector)), ...);
    return result;
  } else {
    return X(named_lane<I>(vector)...);
  }
}

}  // namespace isotach::vec_detail
// NOLINTEND(modernize-use-constraints)
