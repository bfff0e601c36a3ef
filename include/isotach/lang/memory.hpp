#pragma once

#include <concepts>
#include <initializer_list>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include <isotach/lang/arithmetic.hpp>
#include <isotach/lang/value.hpp>

namespace isotach::lang {

/// An element of an array, read where it is named.
///
/// It can be assigned only on the spot, as in `a[i] = x`. After `auto x = a[i]`, `x` is the value
/// that the element had then and no alias of it, so `x = 1` does not compile.
template <class T>
class Element : public Val<T> {
 public:
  explicit Element(detail::ValueId load) : Val<T>(load) {}
  Element(const Element&) = default;
  Element(Element&&) noexcept = default;
  ~Element() = default;

  // NOLINTBEGIN(misc-unconventional-assign-operator): these record stores
  void operator=(const Val<T>& value) && { detail::record_store(this->id(), value.id()); }
  void operator=(const Element& value) && { detail::record_store(this->id(), value.id()); }
  // NOLINTEND(misc-unconventional-assign-operator)

  // clang-format off
  template <class X> void operator+=(const X& x) && { std::move(*this) = Val<T>(this->id()) + x; }
  template <class X> void operator-=(const X& x) && { std::move(*this) = Val<T>(this->id()) - x; }
  template <class X> void operator*=(const X& x) && { std::move(*this) = Val<T>(this->id()) * x; }
  template <class X> void operator/=(const X& x) && { std::move(*this) = Val<T>(this->id()) / x; }
  template <class X> void operator%=(const X& x) && { std::move(*this) = Val<T>(this->id()) % x; }
  template <class X> void operator&=(const X& x) && { std::move(*this) = Val<T>(this->id()) & x; }
  template <class X> void operator|=(const X& x) && { std::move(*this) = Val<T>(this->id()) | x; }
  template <class X> void operator^=(const X& x) && { std::move(*this) = Val<T>(this->id()) ^ x; }
  template <class X> void operator<<=(const X& x) && { std::move(*this) = Val<T>(this->id()) << x; }
  template <class X> void operator>>=(const X& x) && { std::move(*this) = Val<T>(this->id()) >> x; }
  // clang-format on
};

/// A variable of one thread. `VAR(sum) = 0.0f` declares one.
///
/// It cannot be copied, which would leave open whether the copy is an alias. It can be moved, so
/// a std::vector of them is a register array: its indices are known while tracing.
template <class T>
class Var {
 public:
  using TracedType = T;

  Var(std::string_view name, const Val<T>& first_value)
      : id_(detail::record_variable(name, first_value.id())) {}
  Var(const Var&) = delete;
  Var(Var&&) noexcept = default;
  // A move hands over the variable but an assignment stores, so std::swap would lose a value.
  Var& operator=(Var&&) = delete;
  ~Var() = default;

  // NOLINTNEXTLINE(google-explicit-constructor): naming a variable reads it
  operator Val<T>() const { return element(); }

  auto operator[](int lane) const
    requires detail::Vector<T>
  {
    return element()[lane];
  }

  // NOLINTBEGIN(misc-unconventional-assign-operator): these record stores
  void operator=(const Val<T>& value) { element() = value; }
  void operator=(const Var& other) { element() = other.element(); }
  // NOLINTEND(misc-unconventional-assign-operator)

  // clang-format off
  template <class X> void operator+=(const X& x) { element() += x; }
  template <class X> void operator-=(const X& x) { element() -= x; }
  template <class X> void operator*=(const X& x) { element() *= x; }
  template <class X> void operator/=(const X& x) { element() /= x; }
  template <class X> void operator%=(const X& x) { element() %= x; }
  template <class X> void operator&=(const X& x) { element() &= x; }
  template <class X> void operator|=(const X& x) { element() |= x; }
  template <class X> void operator^=(const X& x) { element() ^= x; }
  template <class X> void operator<<=(const X& x) { element() <<= x; }
  template <class X> void operator>>=(const X& x) { element() >>= x; }
  // clang-format on

 private:
  Element<T> element() const { return Element<T>(detail::record_load(id_, {})); }

  detail::MemoryId id_;
};

/// A kernel's parameter that is an array in the device's memory: In, Out or InOut.
///
/// GLSL and WGSL cannot cast pointers, so the width of a load is part of the type: an `In<f32x4>`
/// is indexed in vectors. Elements of f16 or bf16 are loaded as f32, and stored from it, rounded to
/// nearest even.
template <class T, detail::Access Mode>
  requires Storable<detail::ElementOf<T>>
class Buffer {
 public:
  explicit Buffer(std::string_view name)
      : id_(detail::record_buffer(name, detail::type_of<T>, Mode)) {}

  /// Gives a buffer of `Vec<T>` its number of lanes, before its first use.
  void set_lanes(int lanes) const
    requires(detail::VectorTraits<T>::lanes == 0)
  {
    detail::record_buffer_lanes(id_, lanes);
  }

  auto operator[](const Val<u32>& index) const {
    using Loaded = detail::Widened<T>;
    using Result = std::conditional_t<Mode == detail::Access::read, Val<Loaded>, Element<Loaded>>;
    return Result(detail::record_load(id_, {index.id()}));
  }

 private:
  detail::MemoryId id_;
};

template <class T>
using In = Buffer<T, detail::Access::read>;
template <class T>
using Out = Buffer<T, detail::Access::write>;
template <class T>
using InOut = Buffer<T, detail::Access::read_write>;

/// Unused elements after each innermost row of a shared array, to spread a column over the banks.
struct Padding {
  int elements = 0;
};

/// An array that a group's threads share, of any rank. It starts with undefined contents.
template <class T>
  requires Number<detail::ElementOf<T>>
class Shared {
 public:
  Shared(std::string_view name, std::initializer_list<int> extents, Padding padding = {})
      : id_(detail::record_shared(name, detail::type_of<T>, extents, padding.elements)) {}

  template <std::convertible_to<Val<u32>>... Indices>
  Element<T> operator()(const Indices&... indices) const {
    return Element<T>(detail::record_load(id_, {Val<u32>(indices).id()...}));
  }

 private:
  detail::MemoryId id_;
};

// Each updates an element of an InOut buffer or a shared array, and returns what it held before.

template <Integer T>
Val<T> atomic_add(Element<T>&& element, const std::type_identity_t<Val<T>>& value) {
  return Val<T>(detail::record_atomic(detail::Op::atomic_add, element.id(), value.id()));
}

template <Integer T>
Val<T> atomic_min(Element<T>&& element, const std::type_identity_t<Val<T>>& value) {
  return Val<T>(detail::record_atomic(detail::Op::atomic_min, element.id(), value.id()));
}

template <Integer T>
Val<T> atomic_max(Element<T>&& element, const std::type_identity_t<Val<T>>& value) {
  return Val<T>(detail::record_atomic(detail::Op::atomic_max, element.id(), value.id()));
}

}  // namespace isotach::lang
