#pragma once

// GLSL's vector relational functions.

#include <isotach/vec/lanewise.hpp>

#define ISOTACH_VEC_COMPARISON(name, op)                                         \
  template <class T, int N>                                                      \
  ISOTACH_VEC_FN vec_detail::VecLike<T, bool, N> name(const BasicVec<T, N>& x,   \
                                                      const BasicVec<T, N>& y) { \
    return vec_detail::map([](const T& a, const T& b) { return a op b; }, x, y); \
  }                                                                              \
  ISOTACH_VEC_WIDEN(name)

// NOLINTBEGIN(modernize-use-constraints, readability-identifier-naming): C++17; GLSL's names
namespace isotach {

ISOTACH_VEC_COMPARISON(lessThan, <)
ISOTACH_VEC_COMPARISON(lessThanEqual, <=)
ISOTACH_VEC_COMPARISON(greaterThan, >)
ISOTACH_VEC_COMPARISON(greaterThanEqual, >=)
ISOTACH_VEC_COMPARISON(equal, ==)
ISOTACH_VEC_COMPARISON(notEqual, !=)

template <class T, int N>
ISOTACH_VEC_FN vec_detail::If<vec_detail::is_bool<T>, T> any(const BasicVec<T, N>& x) {
  return vec_detail::fold<N>([](const T& a, const T& b) { return a || b; }, x);
}

template <class T, int N>
ISOTACH_VEC_FN vec_detail::If<vec_detail::is_bool<T>, T> all(const BasicVec<T, N>& x) {
  return vec_detail::fold<N>([](const T& a, const T& b) { return a && b; }, x);
}

/// GLSL's `not(x)`, which C++ reads as this operator.
template <class T, int N>
ISOTACH_VEC_FN vec_detail::If<vec_detail::is_bool<T>, BasicVec<T, N>> operator!(
    const BasicVec<T, N>& x) {
  return vec_detail::map([](const T& a) { return !a; }, x);
}

}  // namespace isotach
// NOLINTEND(modernize-use-constraints, readability-identifier-naming)

#undef ISOTACH_VEC_COMPARISON
