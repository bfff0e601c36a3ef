#pragma once

// In, Out and InOut of vec.hpp's vectors and matrices, laid out as an array of them on the host.

#include <string_view>
#include <type_traits>

#include <isotach/lang/vec/values.hpp>
#include <isotach/lang/vec/views.hpp>

namespace isotach::vec_detail {

/// The widest element that a buffer of this vector, or of matrices with this column, can have.
template <class Vector>
struct Storage {
  using type = typename Vector::value_type;
};
template <class T, int N>
  requires(N != 3)
struct Storage<BasicVec<T, N, Packing::aligned>> {
  using type = lang::Vec<T, N>;
};

// NOLINTBEGIN(misc-unconventional-assign-operator): these record stores

/// An element of an Out buffer, which can only be assigned, and only on the spot.
template <class View>
class Place {
 public:
  Place(const View& view, const lang::Val<u32>& index) : view_(view), index_(index) {}
  void operator=(const typename View::value_type& value) && { view_.store(index_, value); }

 private:
  View view_;
  lang::Val<u32> index_;
};

/// An element of an InOut buffer. Like a lang::Element, it is read where it is named.
template <class View>
class ReadPlace : public View::value_type {
  using Value = typename View::value_type;

 public:
  ReadPlace(const View& view, const lang::Val<u32>& index)
      : Value(view.load(index)), view_(view), index_(index) {}
  ReadPlace(const ReadPlace&) = default;
  ~ReadPlace() = default;

  void operator=(const Value& value) && { view_.store(index_, value); }
  void operator=(const ReadPlace& value) && { view_.store(index_, value); }

  // clang-format off
  template <class X> void operator+=(const X& other) && { view_.store(index_, *this + other); }
  template <class X> void operator-=(const X& other) && { view_.store(index_, *this - other); }
  template <class X> void operator*=(const X& other) && { view_.store(index_, *this * other); }
  template <class X> void operator/=(const X& other) && { view_.store(index_, *this / other); }
  // clang-format on

 private:
  View view_;
  lang::Val<u32> index_;
};

// NOLINTEND(misc-unconventional-assign-operator)

template <class View>
struct Operand<ReadPlace<View>> : Operand<typename View::value_type> {};

/// A view of a whole buffer, which can be subscripted too.
template <class Element, class Column, detail::Access Mode,
          class Stored = typename Storage<Column>::type>
class ArrayOf : public TracedAosView<Element, Stored, Mode> {
  using View = TracedAosView<Element, Stored, Mode>;

 public:
  explicit ArrayOf(std::string_view name)
      : View(lang::Buffer<Stored, Mode>(name), sizeof(Element), 0) {}

  auto operator[](const lang::Val<u32>& index) const {
    if constexpr (Mode == detail::Access::read) {
      return this->load(index);
    } else if constexpr (Mode == detail::Access::write) {
      return Place<View>(*this, index);
    } else {
      return ReadPlace<View>(*this, index);
    }
  }
};

}  // namespace isotach::vec_detail

namespace isotach::detail {

// A Buffer's elements must be made of numbers, and this says that these are.
template <class T, int N, Packing P>
struct VectorTraits<BasicVec<T, N, P>> : VectorTraits<T> {};
template <class T, int C, int R>
struct VectorTraits<BasicMat<T, C, R>> : VectorTraits<T> {};

}  // namespace isotach::detail

namespace isotach::lang {

template <Number T, int N, Packing P, detail::Access Mode>
class Buffer<BasicVec<T, N, P>, Mode>
    : public vec_detail::ArrayOf<BasicVec<T, N, P>, BasicVec<T, N, P>, Mode> {
 public:
  using Buffer::ArrayOf::ArrayOf;
};

template <Real T, int C, int R, detail::Access Mode>
class Buffer<BasicMat<T, C, R>, Mode>
    : public vec_detail::ArrayOf<BasicMat<T, C, R>, BasicVec<T, R>, Mode> {
 public:
  using Buffer::ArrayOf::ArrayOf;
};

}  // namespace isotach::lang
