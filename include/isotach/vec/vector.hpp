#pragma once

// The vector types, their constructors and their conversions.

#include <isotach/vec/foreign.hpp>
#include <isotach/vec/scalar.hpp>
#include <isotach/vec/traits.hpp>

// NOLINTBEGIN(modernize-use-constraints, google-explicit-constructor): C++17; lossless conversions
namespace isotach::vec_detail {

/// No GPU loads more than 16 bytes at once, and no allocator need align further.
template <class T, int N, Packing P>
// NOLINTNEXTLINE(modernize-avoid-c-style-cast): it takes the template argument for one
inline constexpr Size alignment_of = P == Packing::packed || N == 3 || is_traced<T> ? alignof(T)
                                     : N * sizeof(T) < 16                           ? N * sizeof(T)
                                                                                    : 16;

template <class T, int N, Packing P>
struct Members;

template <class T, Packing P>
struct Members<T, 1, P> {
  T x;
};

template <class T, Packing P>
struct alignas(alignment_of<T, 2, P>) Members<T, 2, P> {
  T x, y;
};

template <class T, Packing P>
struct Members<T, 3, P> {
  T x, y, z;
};

template <class T, Packing P>
struct alignas(alignment_of<T, 4, P>) Members<T, 4, P> {
  T x, y, z, w;
};

/// Lane I of a vector. A scalar is the same in every lane.
template <int I, class X>
ISOTACH_VEC_FN const auto& lane(const X& x) {
  if constexpr (is_vector<X>) {
    return named_lane<I>(x);
  } else {
    return x;
  }
}

/// Lane `i` of N. Members are no array, so `(&x)[i]` would be undefined.
template <int N, class Vector>
ISOTACH_VEC_FN auto& lane_at(Vector& vector, [[maybe_unused]] int i) {
  if constexpr (N == 1) {
    return vector.x;
  } else {
    return i == N - 1 ? named_lane<N - 1>(vector) : lane_at<N - 1>(vector, i);
  }
}

template <class X>
inline constexpr int components_in = is_scalar<X> ? 1 : lanes_of<X>;

/// Whether `Parts` are scalars and vectors that hold `Count` components in all.
template <int Count, class... Parts>
inline constexpr bool add_up_to = sizeof...(Parts) > 1 && ((lanes_of<Parts> >= 0) && ...) &&
                                  (components_in<Parts> + ... + 0) == Count;

/// Component I of scalars and vectors laid end to end.
template <int I, class First, class... Rest>
ISOTACH_VEC_FN const auto& component(const First& first, [[maybe_unused]] const Rest&... rest) {
  if constexpr (I < components_in<First>) {
    return lane<I>(first);
  } else {
    return component<I - components_in<First>>(rest...);
  }
}

/// Whether X is a vector that loses nothing in becoming N lanes of T.
template <class X, class T, int N>
inline constexpr bool is_same_vector =
    lanes_of<X> == N && is_same<NumberOf<X>, NumberOf<T>> && (is_traced<T> || !is_traced<X>);

struct FromLanes {};

}  // namespace isotach::vec_detail

namespace isotach {

/// N components of T, called x, y, z and w. Like a float, `vec4 v;` is undefined and `vec4{}` is 0.
template <class T, int N, Packing P>
struct BasicVec : vec_detail::Members<T, N, P> {
  using value_type = T;

  BasicVec() = default;

  /// From scalars and shorter vectors, in order: `vec4(v.x, uv, 1)`.
  template <class... Parts, vec_detail::If<vec_detail::add_up_to<N, Parts...>> = 0>
  ISOTACH_VEC_FN BasicVec(const Parts&... parts)
      : BasicVec(vec_detail::FromLanes{}, Lanes{}, vec_detail::in_one_piece(parts)...) {}

  /// Between aligned and packed.
  template <class X, vec_detail::If<vec_detail::is_same_vector<X, T, N>> = 0>
  ISOTACH_VEC_FN BasicVec(const X& vector) : BasicVec(Lanes{}, vec_detail::in_one_piece(vector)) {}

  /// One scalar in every lane, or the first N lanes of any vector, converted.
  template <class X, vec_detail::If<(vec_detail::is_scalar<X> || vec_detail::lanes_of<X> >= N) &&
                                        !vec_detail::is_same_vector<X, T, N>,
                                    long> = 0>
  ISOTACH_VEC_FN explicit BasicVec(const X& source)
      : BasicVec(Lanes{}, vec_detail::in_one_piece(source)) {}

  /// From and to CUDA's, HIP's, SYCL's or GLM's vector of the same scalar and length.
  template <class X, vec_detail::If<vec_detail::is_foreign_vector<X, T, N>, bool> = true>
  ISOTACH_VEC_FN BasicVec(const X& vector) : BasicVec(vec_detail::in_one_piece(vector), Lanes{}) {}

  template <class X, vec_detail::If<vec_detail::is_foreign_vector<X, T, N>> = 0>
  ISOTACH_VEC_FN operator X() const {
    return vec_detail::to_foreign<X, T>(*this, Lanes{});
  }

  ISOTACH_VEC_FN static int length() { return N; }

  template <class Index>
  ISOTACH_VEC_FN T& operator[](Index i) {
    return vec_detail::lane_at<N>(*this, static_cast<int>(i));
  }

  template <class Index>
  ISOTACH_VEC_FN const T& operator[](Index i) const {
    return vec_detail::lane_at<N>(*this, static_cast<int>(i));
  }

 private:
  using Members = vec_detail::Members<T, N, P>;
  using Lanes = vec_detail::IndicesBelow<N>;

  template <int... I, class... Parts>
  ISOTACH_VEC_FN BasicVec(vec_detail::FromLanes, vec_detail::Indices<I...>, const Parts&... parts)
      : Members{vec_detail::Lane<T>::from(vec_detail::component<I>(parts...))...} {}

  template <int... I, class X>
  ISOTACH_VEC_FN BasicVec(vec_detail::Indices<I...>, const X& source)
      : Members{vec_detail::Lane<T>::from(vec_detail::lane<I>(source))...} {}

  template <class X, int... I>
  ISOTACH_VEC_FN BasicVec(const X& foreign, vec_detail::Indices<I...>)
      : Members{vec_detail::foreign_lane<T, I>(foreign)...} {}
};

using vec2 = BasicVec<float, 2>;
using vec3 = BasicVec<float, 3>;
using vec4 = BasicVec<float, 4>;
using dvec2 = BasicVec<double, 2>;
using dvec3 = BasicVec<double, 3>;
using dvec4 = BasicVec<double, 4>;
using ivec2 = BasicVec<int, 2>;
using ivec3 = BasicVec<int, 3>;
using ivec4 = BasicVec<int, 4>;
using uvec2 = BasicVec<unsigned, 2>;
using uvec3 = BasicVec<unsigned, 3>;
using uvec4 = BasicVec<unsigned, 4>;
using bvec2 = BasicVec<bool, 2>;
using bvec3 = BasicVec<bool, 3>;
using bvec4 = BasicVec<bool, 4>;

using packed_vec2 = BasicVec<float, 2, Packing::packed>;
using packed_vec4 = BasicVec<float, 4, Packing::packed>;
using packed_dvec2 = BasicVec<double, 2, Packing::packed>;
using packed_dvec4 = BasicVec<double, 4, Packing::packed>;
using packed_ivec2 = BasicVec<int, 2, Packing::packed>;
using packed_ivec4 = BasicVec<int, 4, Packing::packed>;
using packed_uvec2 = BasicVec<unsigned, 2, Packing::packed>;
using packed_uvec4 = BasicVec<unsigned, 4, Packing::packed>;

// Every compiler that sees this header, for a host or a device, must agree on these.
static_assert(sizeof(vec2) == 8 && alignof(vec2) == 8);
static_assert(sizeof(vec3) == 12 && alignof(vec3) == 4);
static_assert(sizeof(vec4) == 16 && alignof(vec4) == 16);
static_assert(sizeof(dvec2) == 16 && alignof(dvec2) == 16);
static_assert(sizeof(dvec3) == 24 && alignof(dvec3) == alignof(double));
static_assert(sizeof(dvec4) == 32 && alignof(dvec4) == 16);
static_assert(sizeof(packed_vec2) == 8 && alignof(packed_vec2) == 4);
static_assert(sizeof(packed_vec4) == 16 && alignof(packed_vec4) == 4);

}  // namespace isotach
// NOLINTEND(modernize-use-constraints, google-explicit-constructor)
