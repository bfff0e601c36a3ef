#pragma once

// GLSL's common functions.

#include <isotach/vec/lanewise.hpp>
#include <isotach/vec/operators.hpp>
#include <isotach/vec/relational.hpp>

// NOLINTBEGIN(modernize-use-constraints, readability-identifier-naming): C++17; GLSL's names
namespace isotach::vec_detail {

template <class T, int N>
using IfRealThenBool = If<is_real<T>, VecLike<T, bool, N>>;

/// The vector of `To` with the bits of a vector of `From`.
template <class From, class To, class T, int N>
ISOTACH_VEC_FN If<is_same<NumberOf<T>, From>, VecLike<T, To, N>> with_bits_of(
    const BasicVec<T, N>& x) {
  return map([](const T& a) { return Lane<Like<T, To>>::from_bits(a); }, x);
}

/// Whether X has the shape of V, and lanes that stand for a U.
template <class X, class U, class V>
inline constexpr bool has_lanes_of =
    is_same<NumberOf<X>, U> && components_in<X> == components_in<V>;

/// Whether A is a bool, or N of them, that can choose between lanes of T.
template <class A, class T, int N>
inline constexpr bool chooses_among =
    is_bool<A> && (is_scalar<A> || lanes_of<A> == N) && (is_traced<T> || !is_traced<A>);

/// V, which is traced if the bools of A are.
template <class A, class V>
using ChosenBy = If<is_bool<A>, Either<is_traced<A>, VecLike<A, NumberOf<V>, lanes_of<V>>, V>>;

}  // namespace isotach::vec_detail

#define ISOTACH_VEC_BITCAST(name, From, To)                \
  template <class T, int N>                                \
  ISOTACH_VEC_FN auto name(const BasicVec<T, N>& x)        \
      -> decltype(vec_detail::with_bits_of<From, To>(x)) { \
    return vec_detail::with_bits_of<From, To>(x);          \
  }                                                        \
  ISOTACH_VEC_WIDEN(name)

namespace isotach {

ISOTACH_VEC_UNARY(abs, IfSigned, abs)
ISOTACH_VEC_UNARY(floor, IfReal, floor)
ISOTACH_VEC_UNARY(ceil, IfReal, ceil)
ISOTACH_VEC_UNARY(trunc, IfReal, trunc)
ISOTACH_VEC_UNARY(round, IfReal, round)  // GLSL leaves halves open; they go away from 0, as in C
ISOTACH_VEC_UNARY(roundEven, IfReal, rint)
ISOTACH_VEC_UNARY(isnan, IfRealThenBool, isnan)
ISOTACH_VEC_UNARY(isinf, IfRealThenBool, isinf)
ISOTACH_VEC_BINARY(min, IfNumber, min)
ISOTACH_VEC_BINARY(max, IfNumber, max)
ISOTACH_VEC_BITCAST(floatBitsToInt, float, int)
ISOTACH_VEC_BITCAST(floatBitsToUint, float, unsigned)
ISOTACH_VEC_BITCAST(intBitsToFloat, int, float)
ISOTACH_VEC_BITCAST(uintBitsToFloat, unsigned, float)

template <class T, int N>
ISOTACH_VEC_FN vec_detail::IfSigned<T, N> sign(const BasicVec<T, N>& x) {
  using V = BasicVec<T, N>;
  return vec_detail::select(greaterThan(x, 0), V(1),
                            vec_detail::select(lessThan(x, 0), V(-1), V(0)));
}
ISOTACH_VEC_WIDEN(sign)

template <class T, int N>
ISOTACH_VEC_FN vec_detail::IfReal<T, N> fract(const BasicVec<T, N>& x) {
  return x - floor(x);
}
ISOTACH_VEC_WIDEN(fract)

/// It has the sign of y, where C's fmod has that of x.
template <class T, int N>
ISOTACH_VEC_FN vec_detail::IfReal<T, N> mod(const BasicVec<T, N>& x, const BasicVec<T, N>& y) {
  return x - y * floor(x / y);
}
ISOTACH_VEC_WIDEN(mod)

template <class T, int N>
ISOTACH_VEC_FN vec_detail::IfNumber<T, N> clamp(const BasicVec<T, N>& x, const BasicVec<T, N>& low,
                                                const BasicVec<T, N>& high) {
  return min(max(x, low), high);
}
ISOTACH_VEC_WIDEN(clamp)

/// Blends x and y by a real weight.
template <
    class T, int N, class A,
    vec_detail::If<vec_detail::is_same<vec_detail::Common<BasicVec<T, N>, A>, BasicVec<T, N>>> = 0>
ISOTACH_VEC_FN vec_detail::IfReal<T, N> mix(const BasicVec<T, N>& x, const BasicVec<T, N>& y,
                                            const A& weight) {
  const BasicVec<T, N> a(weight);
  return x * (1 - a) + y * a;
}

/// Takes y where `choice` is true and x elsewhere, whatever the other holds.
template <class T, int N, class A, vec_detail::If<vec_detail::chooses_among<A, T, N>> = 0>
ISOTACH_VEC_FN BasicVec<T, N> mix(const BasicVec<T, N>& x, const BasicVec<T, N>& y,
                                  const A& choice) {
  return vec_detail::select(choice, y, x);
}

template <class X, class Y, class A, class V = vec_detail::ChosenBy<A, vec_detail::Common<X, Y>>,
          vec_detail::If<!vec_detail::are_all<V, X, Y>> = 0>
ISOTACH_VEC_FN auto mix(const X& x, const Y& y, const A& choice)
    -> decltype(vec_detail::narrow(mix(V(x), V(y), choice))) {
  return vec_detail::narrow(mix(V(x), V(y), choice));
}
ISOTACH_VEC_WIDEN(mix)

template <class T, int N>
ISOTACH_VEC_FN vec_detail::IfReal<T, N> step(const BasicVec<T, N>& edge, const BasicVec<T, N>& x) {
  return vec_detail::select(lessThan(x, edge), BasicVec<T, N>(0), BasicVec<T, N>(1));
}
ISOTACH_VEC_WIDEN(step)

template <class T, int N>
ISOTACH_VEC_FN vec_detail::IfReal<T, N> smoothstep(const BasicVec<T, N>& edge0,
                                                   const BasicVec<T, N>& edge1,
                                                   const BasicVec<T, N>& x) {
  const BasicVec<T, N> t = clamp((x - edge0) / (edge1 - edge0), 0, 1);
  return t * t * (3 - 2 * t);
}
ISOTACH_VEC_WIDEN(smoothstep)

template <class T, int N>
ISOTACH_VEC_FN vec_detail::IfReal<T, N> fma(const BasicVec<T, N>& a, const BasicVec<T, N>& b,
                                            const BasicVec<T, N>& c) {
  return vec_detail::map(
      [](const T& x, const T& y, const T& z) { return vec_detail::Lane<T>::fma(x, y, z); }, a, b,
      c);
}
ISOTACH_VEC_WIDEN(fma)

/// The fraction of x, with the rest left in `whole`. Both have the sign of x.
template <class X, class Whole, class V = vec_detail::Common<X>,
          vec_detail::If<vec_detail::is_real<X> &&
                         vec_detail::has_lanes_of<Whole, vec_detail::NumberOf<X>, X>> = 0>
ISOTACH_VEC_FN auto modf(const X& x, Whole& whole) {
  using T = typename V::value_type;
  const V copy(x);  // `whole` may be x itself
  whole = vec_detail::narrow(trunc(copy));
  return vec_detail::narrow(
      vec_detail::map([](const T& a) { return vec_detail::Lane<T>::fraction(a); }, copy));
}

/// The significand of x, of a size in [0.5, 1), with its power of 2 left in `exponent`.
template <class X, class Exponent, class V = vec_detail::Common<X>,
          vec_detail::If<vec_detail::is_real<X> && vec_detail::has_lanes_of<Exponent, int, X>> = 0>
ISOTACH_VEC_FN auto frexp(const X& x, Exponent& exponent) {
  using T = typename V::value_type;
  const V copy(x);
  exponent = vec_detail::narrow(
      vec_detail::map([](const T& a) { return vec_detail::Lane<T>::exponent(a); }, copy));
  return vec_detail::narrow(
      vec_detail::map([](const T& a) { return vec_detail::Lane<T>::significand(a); }, copy));
}

/// x times 2 to the power of `exponent`.
template <
    class X, class Exponent, class V = vec_detail::Common<X>,
    vec_detail::If<vec_detail::is_real<X> && (vec_detail::has_lanes_of<Exponent, int, X> ||
                                              vec_detail::has_lanes_of<Exponent, int, int>)> = 0>
ISOTACH_VEC_FN auto ldexp(const X& x, const Exponent& exponent) {
  using T = typename V::value_type;
  return vec_detail::narrow(vec_detail::map(
      [](const T& a, const vec_detail::ScalarOf<Exponent>& power) {
        return vec_detail::Lane<T>::ldexp(a, power);
      },
      V(x), exponent));
}

}  // namespace isotach
// NOLINTEND(modernize-use-constraints, readability-identifier-naming)

#undef ISOTACH_VEC_BITCAST
