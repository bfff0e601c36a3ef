#pragma once

#include <array>
#include <concepts>
#include <type_traits>
#include <vector>

#include <isotach/lang/value.hpp>

namespace isotach::detail {

/// The type of an operation on `Xs`: the first vector's, or else the first traced operand's.
template <class Best, class... Xs>
struct Leading {
  using type = Best;
};

template <class Best, class X, class... Xs>
struct Leading<Best, X, Xs...>
    : Leading<std::conditional_t<Traced<X> && (std::is_void_v<Best> ||
                                               (!Vector<Best> && Vector<DeviceTypeOf<X>>)),
                                 DeviceTypeOf<X>, Best>,
              Xs...> {};

template <class... Xs>
using ResultOf = typename Leading<void, Xs...>::type;

/// There are no implicit conversions: an operand is a T, or a scalar to go in each of T's lanes.
template <class X, class T>
concept OperandFor = std::same_as<DeviceTypeOf<X>, T> ||
                     std::same_as<DeviceTypeOf<X>, ElementOf<T>> || LiteralFor<X, ElementOf<T>>;

template <class... Xs>
concept Agree = (Traced<Xs> || ...) && (OperandFor<Xs, ResultOf<Xs...>> && ...);

template <class... Xs>
concept Numbers = Agree<Xs...> && Number<ElementOf<ResultOf<Xs...>>>;

template <class... Xs>
concept Reals = Agree<Xs...> && Real<ElementOf<ResultOf<Xs...>>>;

template <class... Xs>
concept Scalars = Agree<Xs...> && Number<ResultOf<Xs...>>;

template <class... Xs>
concept Integers = Agree<Xs...> && Integer<ResultOf<Xs...>>;

template <class... Xs>
concept Booleans = Agree<Xs...> && std::same_as<ResultOf<Xs...>, bool>;

template <class T, class X>
ValueId operand(const X& x) {
  return lang::Val<std::conditional_t<Traced<X>, DeviceTypeOf<X>, ElementOf<T>>>(x).id();
}

template <class... Xs>
lang::Val<ResultOf<Xs...>> apply(Op op, const Xs&... xs) {
  return lang::Val<ResultOf<Xs...>>(record_operation(op, {operand<ResultOf<Xs...>>(xs)...}));
}

template <class A, class B>
lang::Val<bool> compare(Op op, const A& a, const B& b) {
  return lang::Val<bool>(detail::apply(op, a, b).id());
}

template <class X>
lang::Val<DeviceTypeOf<X>> shift(Op op, const X& x, const lang::Val<u32>& bits) {
  return lang::Val<DeviceTypeOf<X>>(record_operation(op, {operand<DeviceTypeOf<X>>(x), bits.id()}));
}

}  // namespace isotach::detail

namespace isotach::lang {

// clang-format off
template <class A, class B> requires detail::Numbers<A, B>
auto operator+(const A& a, const B& b) { return detail::apply(detail::Op::add, a, b); }
template <class A, class B> requires detail::Numbers<A, B>
auto operator-(const A& a, const B& b) { return detail::apply(detail::Op::subtract, a, b); }
template <class A, class B> requires detail::Numbers<A, B>
auto operator*(const A& a, const B& b) { return detail::apply(detail::Op::multiply, a, b); }
template <class A, class B> requires detail::Numbers<A, B>
auto operator/(const A& a, const B& b) { return detail::apply(detail::Op::divide, a, b); }
template <class A, class B> requires detail::Integers<A, B>
auto operator%(const A& a, const B& b) { return detail::apply(detail::Op::remainder, a, b); }
template <class X> requires detail::Numbers<X> && (!std::same_as<detail::ElementOf<detail::DeviceTypeOf<X>>, u32>)
auto operator-(const X& x) { return detail::apply(detail::Op::negate, x); }

template <class A, class B> requires detail::Integers<A, B>
auto operator&(const A& a, const B& b) { return detail::apply(detail::Op::bit_and, a, b); }
template <class A, class B> requires detail::Integers<A, B>
auto operator|(const A& a, const B& b) { return detail::apply(detail::Op::bit_or, a, b); }
template <class A, class B> requires detail::Integers<A, B>
auto operator^(const A& a, const B& b) { return detail::apply(detail::Op::bit_xor, a, b); }
template <class X> requires detail::Integers<X>
auto operator~(const X& x) { return detail::apply(detail::Op::bit_not, x); }
template <class X> requires Integer<detail::DeviceTypeOf<X>>
auto operator<<(const X& x, const Val<u32>& bits) { return detail::shift(detail::Op::shift_left, x, bits); }
template <class X> requires Integer<detail::DeviceTypeOf<X>>
auto operator>>(const X& x, const Val<u32>& bits) { return detail::shift(detail::Op::shift_right, x, bits); }

template <class A, class B> requires detail::Scalars<A, B>
Val<bool> operator<(const A& a, const B& b) { return detail::compare(detail::Op::less, a, b); }
template <class A, class B> requires detail::Scalars<A, B>
Val<bool> operator<=(const A& a, const B& b) { return detail::compare(detail::Op::less_equal, a, b); }
template <class A, class B> requires detail::Scalars<A, B>
Val<bool> operator>(const A& a, const B& b) { return detail::compare(detail::Op::greater, a, b); }
template <class A, class B> requires detail::Scalars<A, B>
Val<bool> operator>=(const A& a, const B& b) { return detail::compare(detail::Op::greater_equal, a, b); }
template <class A, class B> requires detail::Scalars<A, B>
Val<bool> operator==(const A& a, const B& b) { return detail::compare(detail::Op::equal, a, b); }
template <class A, class B> requires detail::Scalars<A, B>
Val<bool> operator!=(const A& a, const B& b) { return detail::compare(detail::Op::not_equal, a, b); }

// Both sides are evaluated, here and in `select`: a load that needs a guard needs an IF.
template <class A, class B> requires detail::Booleans<A, B>
Val<bool> operator&&(const A& a, const B& b) { return detail::apply(detail::Op::logical_and, a, b); }
template <class A, class B> requires detail::Booleans<A, B>
Val<bool> operator||(const A& a, const B& b) { return detail::apply(detail::Op::logical_or, a, b); }
template <class X> requires detail::Booleans<X>
Val<bool> operator!(const X& x) { return detail::apply(detail::Op::logical_not, x); }

template <class A, class B> requires detail::Numbers<A, B>
auto min(const A& a, const B& b) { return detail::apply(detail::Op::min, a, b); }
template <class A, class B> requires detail::Numbers<A, B>
auto max(const A& a, const B& b) { return detail::apply(detail::Op::max, a, b); }
// Without these two, std::min and std::max would be the better match wherever they are in scope.
template <class X> requires detail::Numbers<X>
auto min(const X& a, const X& b) { return detail::apply(detail::Op::min, a, b); }
template <class X> requires detail::Numbers<X>
auto max(const X& a, const X& b) { return detail::apply(detail::Op::max, a, b); }
template <class X> requires requires(X x) { lang::operator-(x); }
auto abs(const X& x) { return detail::apply(detail::Op::abs, x); }
template <class X> requires detail::Reals<X>
auto floor(const X& x) { return detail::apply(detail::Op::floor, x); }
template <class X> requires detail::Reals<X>
auto sqrt(const X& x) { return detail::apply(detail::Op::sqrt, x); }
template <class A, class B, class C> requires detail::Reals<A, B, C>
auto fma(const A& a, const B& b, const C& c) { return detail::apply(detail::Op::fma, a, b, c); }

// f32 only, since Vulkan and WebGPU have no f64 form of these.
template <class X> requires detail::Reals<X> && std::same_as<detail::ElementOf<detail::DeviceTypeOf<X>>, f32>
auto exp(const X& x) { return detail::apply(detail::Op::exp, x); }
template <class X> requires detail::Reals<X> && std::same_as<detail::ElementOf<detail::DeviceTypeOf<X>>, f32>
auto log(const X& x) { return detail::apply(detail::Op::log, x); }
// clang-format on

template <class A, class B>
  requires detail::Numbers<A, B>
auto select(const Val<bool>& condition, const A& if_true, const B& if_false) {
  using T = detail::ResultOf<A, B>;
  return Val<T>(detail::record_operation(
      detail::Op::select,
      {condition.id(), detail::operand<T>(if_true), detail::operand<T>(if_false)}));
}

/// Between two C++ numbers, whose type is then the result's.
template <Number T>
Val<T> select(const Val<bool>& condition, T if_true, T if_false) {
  return lang::select(condition, Val<T>(if_true), if_false);
}

/// Converts a scalar's value. A real becomes an integer by dropping its fraction.
template <Number To, detail::Traced X>
  requires(!detail::Vector<detail::DeviceTypeOf<X>>)
Val<To> cast(const X& x) {
  const Val<detail::DeviceTypeOf<X>> from = x;
  return Val<To>(detail::record_conversion(detail::Op::cast, dtype_of<To>, from.id()));
}

/// Keeps a 32-bit scalar's bits and changes its type.
template <Number To, detail::Scalars X>
  requires(sizeof(To) == 4 && sizeof(detail::DeviceTypeOf<X>) == 4)
Val<To> bitcast(const X& x) {
  const Val<detail::DeviceTypeOf<X>> from = x;
  return Val<To>(detail::record_conversion(detail::Op::bitcast, dtype_of<To>, from.id()));
}

/// A vector from its two or four lanes.
template <class... Xs>
  requires detail::Scalars<Xs...> && (sizeof...(Xs) == 2 || sizeof...(Xs) == 4)
auto pack(const Xs&... lanes) {
  using T = detail::ResultOf<Xs...>;
  return Val<Vec<T, sizeof...(Xs)>>(detail::record_pack(std::array{detail::operand<T>(lanes)...}));
}

/// A vector of `lanes` lanes, of which the i-th is `lane(i)`.
template <std::invocable<int> Lane>
auto pack(int lanes, const Lane& lane) {
  using T = detail::DeviceTypeOf<std::invoke_result_t<Lane, int>>;
  std::vector<detail::ValueId> scalars;
  scalars.reserve(4);
  for (int i = 0; i < lanes; ++i) scalars.push_back(detail::operand<T>(lane(i)));
  return Val<Vec<T>>(detail::record_pack(scalars));
}

/// A vector with `x` in every lane: `splat<4>(x)`, or `splat(x, lanes)`.
template <int Lanes = 0, class X>
  requires Number<detail::DeviceTypeOf<X>>
auto splat(const X& x, int lanes = Lanes) {
  using T = detail::DeviceTypeOf<X>;
  return Val<Vec<T, Lanes>>(
      detail::record_splat(detail::operand<T>(x), Lanes == 0 ? lanes : Lanes));
}

}  // namespace isotach::lang
