#pragma once

#include <concepts>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include <isotach/detail/recorder.hpp>
#include <isotach/dtype.hpp>

namespace isotach::lang {

using isotach::bf16;
using isotach::f16;
using isotach::f32;
using isotach::f64;
using isotach::i32;
using isotach::u32;

/// A vector of 2 or 4 lanes. Without `Lanes` the count is chosen while tracing, so that it can be
/// a tuning parameter; it may then be 1 too, which prints as a scalar.
template <Storable T, int Lanes = 0>
  requires(Lanes == 0 || Lanes == 2 || Lanes == 4)
struct Vec {};

using f32x2 = Vec<f32, 2>;
using f32x4 = Vec<f32, 4>;
using f64x2 = Vec<f64, 2>;
using f64x4 = Vec<f64, 4>;

template <class T>
class Val;

}  // namespace isotach::lang

namespace isotach::detail {

template <class T>
struct VectorTraits {
  using Element = T;
  static constexpr int lanes = 1;
};

template <class T, int Lanes>
struct VectorTraits<lang::Vec<T, Lanes>> {
  using Element = T;
  static constexpr int lanes = Lanes;
};

template <class T>
using ElementOf = typename VectorTraits<T>::Element;

template <class T>
struct Widening {
  using type = std::conditional_t<Half<T>, f32, T>;
};

template <Half T, int Lanes>
struct Widening<lang::Vec<T, Lanes>> {
  using type = lang::Vec<f32, Lanes>;
};

/// What is loaded from memory that holds T, and stored to it: f32 in place of a 16-bit type.
template <class T>
using Widened = typename Widening<T>::type;

template <class T>
inline constexpr Type type_of{dtype_of<ElementOf<T>>, VectorTraits<T>::lanes};

template <class T>
concept Vector = VectorTraits<T>::lanes != 1;

/// Something that lives on the device: a Val, a Var, or an element of an array.
template <class X>
concept Traced = requires { typename X::TracedType; };

/// A C++ number that may stand where a T is wanted. Integers are checked as they are recorded;
/// a double never passes for an f32, nor a real for an integer.
template <class X, class T>
concept LiteralFor = std::same_as<X, T> || (std::same_as<X, f32> && std::same_as<T, f64>) ||
                     (std::integral<X> && !std::same_as<X, bool> && Number<T>);

template <class T, LiteralFor<T> X>
ValueId record_literal(X value) {
  if constexpr (std::same_as<X, T> || Real<X>) {
    return record_constant(Scalar::of(static_cast<T>(value)));
  } else {
    const bool is_negative = value < X{};
    const auto bits = static_cast<std::uint64_t>(value);
    return record_integer(dtype_of<T>, is_negative, is_negative ? 0 - bits : bits);
  }
}

/// The device's type for a traced thing, or for a C++ number on its own.
template <class X>
struct DeviceType {
  using type = X;
};

template <Traced X>
struct DeviceType<X> {
  using type = typename X::TracedType;
};

template <class X>
using DeviceTypeOf = typename DeviceType<X>::type;

}  // namespace isotach::detail

namespace isotach::lang {

/// An immutable value on the device. It has no value in C++, so `if (i < n)` does not compile.
template <class T>
class Val {
 public:
  using TracedType = T;

  template <detail::LiteralFor<T> X>
  Val(X literal)  // NOLINT(google-explicit-constructor): literals stand for values
      : id_(detail::record_literal<T>(literal)) {}

  explicit Val(detail::ValueId id) : id_(id) {}
  Val(const Val&) = default;
  Val(Val&&) noexcept = default;
  Val& operator=(const Val&) = delete;
  Val& operator=(Val&&) = delete;
  ~Val() = default;

  Val<detail::ElementOf<T>> operator[](int lane) const
    requires detail::Vector<T>
  {
    return Val<detail::ElementOf<T>>(detail::record_lane(id_, lane));
  }

  int lanes() const { return detail::lanes_of(id_); }
  detail::ValueId id() const { return id_; }

 private:
  detail::ValueId id_;
};

/// `value`, under a name that the printed kernel keeps. `LET(i) = ...` is this.
template <class X>
Val<detail::DeviceTypeOf<X>> let(std::string_view name, const X& value) {
  using Result = Val<detail::DeviceTypeOf<X>>;
  return Result(detail::record_let(name, Result(value).id()));
}

}  // namespace isotach::lang
