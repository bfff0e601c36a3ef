#pragma once

// How a function that is written once, for aligned vectors of one type, serves all of GLSL's forms.

#include <isotach/vec/vector.hpp>

namespace isotach::vec_detail {

template <int I, class Function, class... Xs>
ISOTACH_VEC_FN auto on_lane(const Function& function, const Xs&... xs) {
  return function(lane<I>(xs)...);
}

template <int... I, class Function, class... Xs>
ISOTACH_VEC_FN auto on_lanes(Indices<I...>, const Function& function, const Xs&... xs) {
  return BasicVec<decltype(on_lane<0>(function, xs...)), sizeof...(I)>{
      on_lane<I>(function, xs...)...};
}

/// The vector of what `function` returns for each lane of `xs`.
/// It must not be a generic lambda, which NVRTC takes for a host function.
template <class Function, class... Xs>
ISOTACH_VEC_FN auto map(const Function& function, const Xs&... xs) {
  return on_lanes(IndicesBelow<most_of<1, lanes_of<Xs>...>>{}, function, in_one_piece(xs)...);
}

/// Combines the first `Count` lanes, from the left.
template <int Count, class Function, class T, int N>
ISOTACH_VEC_FN T fold([[maybe_unused]] const Function& function, const BasicVec<T, N>& v) {
  if constexpr (Count == 1) {
    return v.x;
  } else {
    return function(fold<Count - 1>(function, v), lane<Count - 1>(v));
  }
}

template <class Condition, class T, int N>
ISOTACH_VEC_FN BasicVec<T, N> select(const Condition& condition, const BasicVec<T, N>& if_true,
                                     const BasicVec<T, N>& if_false) {
  return map(
      [](const ScalarOf<Condition>& c, const T& a, const T& b) { return Lane<T>::select(c, a, b); },
      condition, if_true, if_false);
}

/// A vector of one lane stands for a scalar, and is handed back as one.
template <class X>
ISOTACH_VEC_FN Either<lanes_of<X> == 1, ScalarOf<X>, X> narrow(const X& result) {
  if constexpr (lanes_of<X> == 1) {
    return result.x;
  } else {
    return result;
  }
}

template <class V, class... Xs>
inline constexpr bool are_all = (is_same<Xs, V> && ...);

template <class T, int N>
using IfReal = If<is_real<T>, BasicVec<T, N>>;
template <class T, int N>
using IfNumber = If<is_number<T>, BasicVec<T, N>>;
template <class T, int N>
using IfSigned = If<is_signed<T>, BasicVec<T, N>>;

/// N lanes of U, which are traced if T is.
template <class T, class U, int N>
using VecLike = BasicVec<Like<T, U>, N>;

}  // namespace isotach::vec_detail

/// Lets `name` take scalars, packed vectors, and scalars beside vectors, by widening them all.
///
/// Being variadic, this overload yields to every other that fits as well. So a call on scalars is
/// never ambiguous with <cmath>, <algorithm>, CUDA, GLM or the kernel language.
#define ISOTACH_VEC_WIDEN(name)                                      \
  template <class... Xs, class V = vec_detail::Common<Xs...>,        \
            vec_detail::If<!vec_detail::are_all<V, Xs...>> = 0>      \
  ISOTACH_VEC_FN auto name(const Xs&... xs)                          \
      -> decltype(vec_detail::narrow(name(static_cast<V>(xs)...))) { \
    return vec_detail::narrow(name(static_cast<V>(xs)...));          \
  }

/// Defines `name` as `Lane::operation` on each lane of one vector, or of two.
#define ISOTACH_VEC_UNARY(name, Result, operation)                                           \
  template <class T, int N>                                                                  \
  ISOTACH_VEC_FN vec_detail::Result<T, N> name(const BasicVec<T, N>& x) {                    \
    return vec_detail::map([](const T& a) { return vec_detail::Lane<T>::operation(a); }, x); \
  }                                                                                          \
  ISOTACH_VEC_WIDEN(name)

#define ISOTACH_VEC_BINARY(name, Result, operation)                                                \
  template <class T, int N>                                                                        \
  ISOTACH_VEC_FN vec_detail::Result<T, N> name(const BasicVec<T, N>& x, const BasicVec<T, N>& y) { \
    return vec_detail::map(                                                                        \
        [](const T& a, const T& b) { return vec_detail::Lane<T>::operation(a, b); }, x, y);        \
  }                                                                                                \
  ISOTACH_VEC_WIDEN(name)
