#pragma once

// Views of vectors in an array of structs or a struct of arrays. Both have `load(i)` and
// `store(i, value)`, so that one kernel serves either. They own nothing and check no bounds.

#include <isotach/vec/vector.hpp>

namespace isotach::vec_detail {

/// What a load from an X gives: no const, and no packing.
template <class X>
struct Loaded {
  using type = X;
};
template <class X>
struct Loaded<const X> : Loaded<X> {};
template <class T, int N, Packing P>
struct Loaded<BasicVec<T, N, P>> {
  using type = BasicVec<T, N>;
};

template <class X>
inline constexpr bool is_const = is_same<X, const X>;

}  // namespace isotach::vec_detail

namespace isotach {

/// A scalar, vector or matrix every so many bytes. A view of a const `Member` cannot store.
template <class Member>
class AosView {
 public:
  using value_type = typename vec_detail::Loaded<Member>::type;

  AosView() = default;

  /// `stride` is in bytes, and a multiple of the member's alignment.
  ISOTACH_VEC_FN explicit AosView(Member* first, unsigned stride = sizeof(Member))
      : first_(first), stride_(stride) {}

  template <class Index>
  ISOTACH_HOST_DEVICE value_type load(Index i) const {
    return *address_of(i);
  }

  template <class Index>
  ISOTACH_HOST_DEVICE void store(Index i, const value_type& value) const {
    *address_of(i) = value;
  }

 private:
  template <class Index>
  ISOTACH_HOST_DEVICE Member* address_of(Index i) const {
    using Byte = vec_detail::Either<vec_detail::is_const<Member>, const char, char>;
    return reinterpret_cast<Member*>(reinterpret_cast<Byte*>(first_) +
                                     static_cast<vec_detail::Size>(i) * stride_);
  }

  Member* first_;
  unsigned stride_;
};

/// A plain array.
template <class Element>
ISOTACH_VEC_FN AosView<Element> aos_view(Element* elements) {
  return AosView<Element>(elements);
}

/// One member of each struct: `aos_view(vertices, &Vertex::normal)`. It reads no memory, so the
/// host can make a view of a device's array.
template <class Struct, class Member, class Owner>
ISOTACH_VEC_FN auto aos_view(Struct* structs, Member Owner::* member) {
  using Viewed = vec_detail::Either<vec_detail::is_const<Struct>, const Member, Member>;
  return AosView<Viewed>(&(structs->*member), sizeof(Struct));
}

/// Vectors whose N components lie in N arrays of T. A view of const T cannot store.
template <class T, int N>
class SoaView {
 public:
  using value_type = BasicVec<typename vec_detail::Loaded<T>::type, N>;

  SoaView() = default;

  template <class... Rest>
  ISOTACH_VEC_FN explicit SoaView(T* x, Rest*... rest) : arrays_{x, rest...} {
    static_assert(1 + sizeof...(Rest) == N, "give one array for each component");
  }

  template <class Index>
  ISOTACH_VEC_FN value_type load(Index i) const {
    return load(i, vec_detail::IndicesBelow<N>{});
  }

  template <class Index>
  ISOTACH_VEC_FN void store(Index i, const value_type& value) const {
    store(i, value, vec_detail::IndicesBelow<N>{});
  }

 private:
  template <class Index, int... I>
  ISOTACH_VEC_FN value_type load(Index i, vec_detail::Indices<I...>) const {
    return value_type(arrays_[I][i]...);
  }

  template <class Index, int... I>
  ISOTACH_VEC_FN void store(Index i, value_type value, vec_detail::Indices<I...>) const {
    ((arrays_[I][i] = vec_detail::lane<I>(value)), ...);
  }

  T* arrays_[static_cast<vec_detail::Size>(N)];  // NOLINT(modernize-avoid-c-arrays)
};

/// One array for each component: `soa_view(x, y, z)`.
template <class T, class... Rest>
ISOTACH_VEC_FN SoaView<T, 2 + sizeof...(Rest)> soa_view(T* x, T* y, Rest*... rest) {
  return SoaView<T, 2 + sizeof...(Rest)>(x, y, rest...);
}

/// N arrays that start `pitch` elements apart: `soa_view<3>(positions, count)`.
template <int N, class T>
ISOTACH_VEC_FN SoaView<T, N> soa_view(T* first, vec_detail::Size pitch) {
  if constexpr (N == 2) {
    return soa_view(first, first + pitch);
  } else if constexpr (N == 3) {
    return soa_view(first, first + pitch, first + 2 * pitch);
  } else {
    return soa_view(first, first + pitch, first + 2 * pitch, first + 3 * pitch);
  }
}

}  // namespace isotach
