#pragma once

// Operators on vectors. All work lane by lane, and a scalar beside a vector goes into each lane.

#include <isotach/vec/lanewise.hpp>
#include <isotach/vec/relational.hpp>

// NOLINTBEGIN(modernize-use-constraints): this is C++17
namespace isotach::vec_detail {

/// The common type of two operands, of which at least one is a vector.
template <class A, class B>
using Operands = If<is_vector<A> || is_vector<B>, Common<A, B>>;

}  // namespace isotach::vec_detail

// clang-format off
#define ISOTACH_VEC_ASSIGNMENT(op)                                                                \
  template <class T, int N, Packing P, class B>                                                   \
  ISOTACH_VEC_FN auto operator op##=(BasicVec<T, N, P>& a, const B& b) -> decltype(a = a op b) {  \
    return a = a op b;                                                                            \
  }
// clang-format on

#define ISOTACH_VEC_OPERATOR(op, is_allowed)                                            \
  template <class A, class B, class V = vec_detail::Operands<A, B>>                     \
  ISOTACH_VEC_FN vec_detail::If<vec_detail::is_allowed<V>, V> operator op(const A& a,   \
                                                                          const B& b) { \
    using T = typename V::value_type;                                                   \
    return vec_detail::map([](const T& x, const T& y) { return x op y; }, V(a), V(b));  \
  }                                                                                     \
  ISOTACH_VEC_ASSIGNMENT(op)

// The count may be signed or not, whatever is shifted.
#define ISOTACH_VEC_SHIFT(op)                                                                    \
  template <                                                                                     \
      class A, class B,                                                                          \
      vec_detail::If<                                                                            \
          vec_detail::is_vector<A> && vec_detail::is_integer<A> && vec_detail::is_integer<B> &&  \
          (vec_detail::is_scalar<B> || vec_detail::lanes_of<B> == vec_detail::lanes_of<A>)> = 0> \
  ISOTACH_VEC_FN auto operator op(const A& a, const B& bits) {                                   \
    using Shifted = vec_detail::Common<A, vec_detail::Like<B, vec_detail::NumberOf<A>>>;         \
    using Counts = vec_detail::VecLike<B, unsigned, vec_detail::lanes_of<A>>;                    \
    using T = vec_detail::ScalarOf<Shifted>;                                                     \
    using Count = vec_detail::ScalarOf<Counts>;                                                  \
    return vec_detail::map([](const T& x, const Count& n) { return x op n; }, Shifted(a),        \
                           Counts(bits));                                                        \
  }                                                                                              \
  ISOTACH_VEC_ASSIGNMENT(op)

namespace isotach {

ISOTACH_VEC_OPERATOR(+, is_number)
ISOTACH_VEC_OPERATOR(-, is_number)
ISOTACH_VEC_OPERATOR(*, is_number)
ISOTACH_VEC_OPERATOR(/, is_number)
ISOTACH_VEC_OPERATOR(%, is_integer)
ISOTACH_VEC_OPERATOR(&, is_integer)
ISOTACH_VEC_OPERATOR(|, is_integer)
ISOTACH_VEC_OPERATOR(^, is_integer)
ISOTACH_VEC_SHIFT(<<)
ISOTACH_VEC_SHIFT(>>)

template <class T, int N, Packing P>
ISOTACH_VEC_FN vec_detail::IfNumber<T, N> operator+(const BasicVec<T, N, P>& v) {
  return v;
}

template <class T, int N, Packing P>
ISOTACH_VEC_FN vec_detail::IfNumber<T, N> operator-(const BasicVec<T, N, P>& v) {
  if constexpr (vec_detail::is_signed<T>) {
    return vec_detail::map([](const T& x) { return -x; }, v);
  } else {
    return 0U - v;
  }
}

template <class T, int N, Packing P>
ISOTACH_VEC_FN vec_detail::If<vec_detail::is_integer<T>, BasicVec<T, N>> operator~(
    const BasicVec<T, N, P>& v) {
  return vec_detail::map([](const T& x) { return ~x; }, v);
}

template <class T, int N, Packing P>
ISOTACH_VEC_FN BasicVec<T, N, P>& operator++(BasicVec<T, N, P>& v) {
  return v += 1;
}

template <class T, int N, Packing P>
ISOTACH_VEC_FN BasicVec<T, N, P>& operator--(BasicVec<T, N, P>& v) {
  return v -= 1;
}

template <class T, int N, Packing P>
ISOTACH_VEC_FN BasicVec<T, N, P> operator++(BasicVec<T, N, P>& v, int) {
  const BasicVec<T, N, P> before = v;
  ++v;
  return before;
}

template <class T, int N, Packing P>
ISOTACH_VEC_FN BasicVec<T, N, P> operator--(BasicVec<T, N, P>& v, int) {
  const BasicVec<T, N, P> before = v;
  --v;
  return before;
}

/// Whether all lanes are equal. `equal` compares them one by one.
template <class A, class B, class V = vec_detail::Common<A, B>,
          vec_detail::If<vec_detail::is_vector<A> && vec_detail::is_vector<B>> = 0>
ISOTACH_VEC_FN vec_detail::Like<V, bool> operator==(const A& a, const B& b) {
  return all(equal(a, b));
}

template <class A, class B, class V = vec_detail::Common<A, B>,
          vec_detail::If<vec_detail::is_vector<A> && vec_detail::is_vector<B>> = 0>
ISOTACH_VEC_FN vec_detail::Like<V, bool> operator!=(const A& a, const B& b) {
  return !(a == b);
}

}  // namespace isotach
// NOLINTEND(modernize-use-constraints)

#undef ISOTACH_VEC_SHIFT
#undef ISOTACH_VEC_OPERATOR
#undef ISOTACH_VEC_ASSIGNMENT
