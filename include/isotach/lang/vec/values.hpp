#pragma once

// Val and Var of vec.hpp's vectors and matrices. Each lane is a traced scalar of its own.

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include <isotach/lang/vec/lane.hpp>
#include <isotach/vec/matrix.hpp>
#include <isotach/vec/vector.hpp>

namespace isotach::vec_detail {

template <class T, int N, Packing P>
struct Operand<lang::Val<BasicVec<T, N, P>>> : TracedOperand<T, N> {};
template <class T, int N, Packing P>
struct Operand<lang::Var<BasicVec<T, N, P>>> : TracedOperand<T, N> {};

template <class T, int N>
using TracedVec = BasicVec<lang::Val<T>, N>;
template <class T, int C, int R>
using TracedMat = BasicMat<lang::Val<T>, C, R>;

inline std::string lane_name(std::string_view vector, int lane) {
  return std::string(vector) + '_' + std::string_view("xyzw")[static_cast<std::size_t>(lane)];
}

inline std::string column_name(std::string_view matrix, int column) {
  return std::string(matrix) + std::to_string(column);
}

}  // namespace isotach::vec_detail

namespace isotach::detail {

// What `VAR(v) = ...` declares.
template <class X>
  requires vec_detail::is_vector<X>
struct DeviceType<X> {
  using type = BasicVec<vec_detail::NumberOf<X>, vec_detail::lanes_of<X>>;
};

template <class X>
  requires requires { typename X::column_type; } && vec_detail::is_vector<typename X::column_type>
struct DeviceType<X> {
  using type = BasicMat<vec_detail::NumberOf<typename X::column_type>, X::length(),
                        X::column_type::length()>;
};

template <class T, int C, int R>
struct DeviceType<lang::Var<BasicMat<T, C, R>>> {
  using type = BasicMat<T, C, R>;
};

}  // namespace isotach::detail

// NOLINTBEGIN(google-explicit-constructor, misc-unconventional-assign-operator): as for scalars
namespace isotach::lang {

/// A vector on the device, with the constructors of vec.hpp: `Val<vec4>(position, 1)`.
template <class T, int N, Packing P>
class Val<BasicVec<T, N, P>> : public vec_detail::TracedVec<T, N> {
  using Base = vec_detail::TracedVec<T, N>;

 public:
  using Base::Base;
  Val(const Base& lanes) : Base(lanes) {}

  /// From the language's own vector, such as an element of a `Shared<f32x4>`. `pack` goes back.
  template <int Lanes>
    requires(Lanes == N)
  explicit Val(const Val<Vec<T, Lanes>>& vector)
      : Base(vec_detail::make_vector<N>([&](int i) { return vector[i]; })) {}
};

template <class T, int C, int R>
class Val<BasicMat<T, C, R>> : public vec_detail::TracedMat<T, C, R> {
  using Base = vec_detail::TracedMat<T, C, R>;

 public:
  using Base::Base;
  Val(const Base& columns) : Base(columns) {}
  Val(const BasicMat<T, C, R>& constants) : Base(constants) {}
};

/// A vector variable. Its lanes are variables too: `v.x = 1`.
template <class T, int N, Packing P>
class Var<BasicVec<T, N, P>> : public vec_detail::Members<Var<T>, N, Packing::packed> {
  using Value = Val<BasicVec<T, N>>;
  using Lanes = vec_detail::IndicesBelow<N>;

 public:
  Var(std::string_view name, const Value& first_value) : Var(name, first_value, Lanes{}) {}
  Var(const Var&) = delete;
  Var(Var&&) noexcept = default;
  Var& operator=(Var&&) = delete;
  ~Var() = default;

  Var<T>& operator[](int lane) { return vec_detail::lane_at<N>(*this, lane); }
  const Var<T>& operator[](int lane) const { return vec_detail::lane_at<N>(*this, lane); }

  void operator=(const Value& value) {
    for (int i = 0; i < N; ++i) (*this)[i] = value[i];
  }
  void operator=(const Var& other) { *this = Value(other); }

  // clang-format off
  template <class X> void operator+=(const X& other) { *this = *this + other; }
  template <class X> void operator-=(const X& other) { *this = *this - other; }
  template <class X> void operator*=(const X& other) { *this = *this * other; }
  template <class X> void operator/=(const X& other) { *this = *this / other; }
  template <class X> void operator%=(const X& other) { *this = *this % other; }
  template <class X> void operator&=(const X& other) { *this = *this & other; }
  template <class X> void operator|=(const X& other) { *this = *this | other; }
  template <class X> void operator^=(const X& other) { *this = *this ^ other; }
  template <class X> void operator<<=(const X& other) { *this = *this << other; }
  template <class X> void operator>>=(const X& other) { *this = *this >> other; }
  // clang-format on

 private:
  template <int... I>
  Var(std::string_view name, const Value& first_value, vec_detail::Indices<I...>)
      : vec_detail::Members<Var<T>, N, Packing::packed>{
            Var<T>(vec_detail::lane_name(name, I), first_value[I])...} {}
};

/// A matrix variable. `m[j]` is a vector variable, and `Val<mat4>(m)` reads the whole.
template <class T, int C, int R>
class Var<BasicMat<T, C, R>> {
  using Value = Val<BasicMat<T, C, R>>;
  using Column = Var<BasicVec<T, R>>;

 public:
  Var(std::string_view name, const Value& first_value)
      : Var(name, first_value, vec_detail::IndicesBelow<C>{}) {}
  Var(const Var&) = delete;
  Var(Var&&) noexcept = default;
  Var& operator=(Var&&) = delete;
  ~Var() = default;

  operator Value() const {
    return vec_detail::make_matrix<C>(
        [&](int j) { return vec_detail::TracedVec<T, R>((*this)[j]); });
  }

  Column& operator[](int j) { return columns_.at(static_cast<std::size_t>(j)); }
  const Column& operator[](int j) const { return columns_.at(static_cast<std::size_t>(j)); }

  void operator=(const Value& value) {
    for (int j = 0; j < C; ++j) (*this)[j] = value[j];
  }
  void operator=(const Var& other) { *this = other.read(); }

  // clang-format off
  template <class X> void operator+=(const X& other) { *this = read() + other; }
  template <class X> void operator-=(const X& other) { *this = read() - other; }
  template <class X> void operator*=(const X& other) { *this = read() * other; }
  template <class X> void operator/=(const X& other) { *this = read() / other; }
  // clang-format on

 private:
  template <int... J>
  Var(std::string_view name, const Value& first_value, vec_detail::Indices<J...>)
      : columns_{Column(vec_detail::column_name(name, J), first_value[J])...} {}

  Value read() const { return *this; }

  std::array<Column, static_cast<std::size_t>(C)> columns_;
};

/// The language's own vector, for a shared array or a buffer of `f32x4`.
template <class X>
  requires(vec_detail::lanes_of<X> == 2 || vec_detail::lanes_of<X> == 4)
auto pack(const X& vector) {
  const Val<detail::DeviceTypeOf<X>> v = vector;
  if constexpr (vec_detail::lanes_of<X> == 2) {
    return lang::pack(v.x, v.y);
  } else {
    return lang::pack(v.x, v.y, v.z, v.w);
  }
}

/// The lanes print as `name_x`, `name_y` and so on.
template <class X>
  requires vec_detail::is_vector<X>
Val<detail::DeviceTypeOf<X>> let(std::string_view name, const X& value) {
  const Val<detail::DeviceTypeOf<X>> vector = value;
  return vec_detail::make_vector<vec_detail::lanes_of<X>>(
      [&](int i) { return lang::let(vec_detail::lane_name(name, i), vector[i]); });
}

template <class X>
  requires vec_detail::is_vector<typename detail::DeviceTypeOf<X>::column_type>
Val<detail::DeviceTypeOf<X>> let(std::string_view name, const X& value) {
  using Column = typename Val<detail::DeviceTypeOf<X>>::column_type;
  const Val<detail::DeviceTypeOf<X>> matrix = value;
  return vec_detail::make_matrix<detail::DeviceTypeOf<X>::length()>(
      [&](int j) -> Column { return lang::let(vec_detail::column_name(name, j), matrix[j]); });
}

}  // namespace isotach::lang

// NOLINTEND(google-explicit-constructor, misc-unconventional-assign-operator)
