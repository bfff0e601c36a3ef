#pragma once

// GLSL's geometric functions.

#include <isotach/vec/common.hpp>
#include <isotach/vec/lanewise.hpp>
#include <isotach/vec/operators.hpp>

// NOLINTBEGIN(modernize-use-constraints): this is C++17
namespace isotach {

/// Summed from the left, as one writes it by hand, so that it contracts to the same FMAs.
template <class T, int N>
ISOTACH_VEC_FN vec_detail::If<vec_detail::is_number<T>, T> dot(const BasicVec<T, N>& x,
                                                               const BasicVec<T, N>& y) {
  return vec_detail::fold<N>([](const T& a, const T& b) { return a + b; }, x * y);
}
ISOTACH_VEC_WIDEN(dot)

template <class T>
ISOTACH_VEC_FN vec_detail::IfSigned<T, 3> cross(const BasicVec<T, 3>& a, const BasicVec<T, 3>& b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
ISOTACH_VEC_WIDEN(cross)

template <class T, int N>
ISOTACH_VEC_FN vec_detail::If<vec_detail::is_real<T>, T> length(const BasicVec<T, N>& x) {
  if constexpr (N == 1) {
    return vec_detail::Lane<T>::abs(x.x);
  } else {
    return vec_detail::Lane<T>::sqrt(dot(x, x));
  }
}
ISOTACH_VEC_WIDEN(length)

template <class T, int N>
ISOTACH_VEC_FN vec_detail::If<vec_detail::is_real<T>, T> distance(const BasicVec<T, N>& a,
                                                                  const BasicVec<T, N>& b) {
  return length(a - b);
}
ISOTACH_VEC_WIDEN(distance)

template <class T, int N>
ISOTACH_VEC_FN vec_detail::IfReal<T, N> normalize(const BasicVec<T, N>& x) {
  return x * vec_detail::Lane<T>::inversesqrt(dot(x, x));
}
ISOTACH_VEC_WIDEN(normalize)

/// `normal` if `reference` faces against `incident`, and otherwise its opposite.
template <class T, int N>
ISOTACH_VEC_FN vec_detail::IfReal<T, N> faceforward(const BasicVec<T, N>& normal,
                                                    const BasicVec<T, N>& incident,
                                                    const BasicVec<T, N>& reference) {
  return vec_detail::select(dot(reference, incident) < 0, normal, -normal);
}
ISOTACH_VEC_WIDEN(faceforward)

/// `normal` has length 1.
template <class T, int N>
ISOTACH_VEC_FN vec_detail::IfReal<T, N> reflect(const BasicVec<T, N>& incident,
                                                const BasicVec<T, N>& normal) {
  return incident - 2 * dot(normal, incident) * normal;
}
ISOTACH_VEC_WIDEN(reflect)

/// Both vectors have length 1, and `ratio` is that of the indices of refraction. Total internal
/// reflection gives 0.
template <class I, class Normal, class Ratio, class V = vec_detail::Common<I, Normal, Ratio>,
          vec_detail::If<vec_detail::is_real<V> && vec_detail::is_scalar<Ratio>> = 0>
ISOTACH_VEC_FN auto refract(const I& incident, const Normal& normal, const Ratio& ratio) {
  using T = typename V::value_type;
  using Lane = vec_detail::Lane<T>;
  const T eta = Lane::from(ratio);
  const T cosine = dot(V(normal), V(incident));
  const T k = 1 - eta * eta * (1 - cosine * cosine);
  const T root = Lane::sqrt(Lane::max(k, Lane::from(0)));
  return vec_detail::narrow(
      vec_detail::select(k < 0, V(0), eta * V(incident) - (eta * cosine + root) * V(normal)));
}

}  // namespace isotach
// NOLINTEND(modernize-use-constraints)
