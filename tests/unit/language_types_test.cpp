// What must not compile. Each trap stands beside its nearest legal form, so that none is refused
// for the wrong reason.

#include <algorithm>
#include <concepts>
#include <type_traits>
#include <utility>

#include <isotach/lang.hpp>

namespace isotach::test {
namespace {

using namespace lang;

// clang-format off
template <class X> concept Condition = requires(X x) { x ? 1 : 0; };
template <class A, class B> concept Add = requires(A a, B b) { a + b; };
template <class A, class B> concept Compare = requires(A a, B b) { a < b; };
template <class A, class B> concept Remainder = requires(A a, B b) { a % b; };
template <class A, class B> concept Conjoin = requires(A a, B b) { a && b; };
template <class A, class B> concept Select = requires(Val<bool> c, A a, B b) { select(c, a, b); };
template <class X> concept Negate = requires(X x) { -x; };
template <class X> concept Exp = requires(X x) { exp(x); };
template <class X, class To> concept Bitcast = requires(X x) { bitcast<To>(x); };
template <class A, class I> concept Index = requires(A a, I i) { a[i]; };
template <class A, class X> concept Store = requires(A a, X x) { a[0] = x; };
template <class X> concept Increase = requires(X x) { x += 1; };
template <class A> concept Atomic = requires(A a) { atomic_add(a[0], 1); };
template <class T> concept Storable = requires { typename In<T>; };
template <class T> concept Shareable = requires { typename Shared<T>; };
// clang-format on

// `if (i < n)` would be decided once, while tracing.
static_assert(Condition<bool> && !Condition<Val<bool>> && !Condition<Var<bool>>);
static_assert(!Condition<Val<u32>> && !Condition<Element<u32>>);
static_assert(!std::constructible_from<bool, Val<bool>> && !std::constructible_from<u32, Val<u32>>);

// A Val is immutable.
static_assert(std::copy_constructible<Val<f32>>);
static_assert(!std::is_copy_assignable_v<Val<f32>> && !std::is_move_assignable_v<Val<f32>>);
static_assert(!std::is_assignable_v<Val<f32>&, f32>);
static_assert(Increase<Var<f32>> && !Increase<Val<f32>>);

// After `auto x = a[i]`, x is no alias.
static_assert(std::is_assignable_v<Element<f32>, f32> && !std::is_assignable_v<Element<f32>&, f32>);
static_assert(!std::is_assignable_v<Element<f32>&, Element<f32>> && !Increase<Element<f32>>);

// A Var is assigned or moved, never copied. std::swap would store through an alias.
static_assert(std::move_constructible<Var<f32>> && !std::is_copy_constructible_v<Var<f32>>);
static_assert(std::is_assignable_v<Var<f32>&, Var<f32>&> && !std::is_swappable_v<Var<f32>>);
static_assert(!std::is_assignable_v<const Var<f32>&, f32>);

// Types never mix, except that a scalar goes into each lane of a vector.
static_assert(Add<Val<f32>, Var<f32>> && Add<Val<f32x4>, Val<f32>> && Add<f32, Val<f32x4>>);
static_assert(!Add<Val<f32>, Val<f64>> && !Add<Val<f32>, Val<u32>> && !Add<Val<i32>, Val<u32>>);
static_assert(!Add<Val<f32x2>, Val<f32x4>> && !Add<Val<bool>, Val<bool>>);
static_assert(Compare<Val<u32>, int> && !Compare<Val<i32>, Val<u32>>);
static_assert(Conjoin<Val<bool>, bool> && !Conjoin<Val<bool>, Val<u32>>);
static_assert(Select<f32, f32> && Select<Val<f32>, int> && !Select<f32, int>);
static_assert(Index<In<f32>, Val<u32>> && !Index<In<f32>, Val<i32>> && !Index<In<f32>, f32>);
static_assert(Store<Out<f32>, Val<f32>> && !Store<Out<f32>, Val<f64>>);

// A literal never loses precision.
static_assert(Add<Val<f32>, f32> && Add<Val<f32>, int> && Add<Val<f64>, f32>);
static_assert(!Add<Val<f32>, f64> && !Add<Val<u32>, f32> && !Add<Val<u32>, bool>);
static_assert(Store<Out<f32>, f32> && !Store<Out<f32>, f64>);

// An In is not written, nor is one lane of a vector.
static_assert(Store<InOut<f32>, f32> && !Store<In<f32>, f32> && !Store<Var<f32x4>, f32>);
static_assert(Atomic<InOut<u32>> && !Atomic<In<u32>> && !Atomic<InOut<f32>>);

// What one of the dialects lacks, none has.
static_assert(Remainder<Val<i32>, int> && !Remainder<Val<f32>, f32>);
static_assert(Negate<Val<i32>> && !Negate<Val<u32>>);
static_assert(Exp<Val<f32>> && !Exp<Val<f64>>);
static_assert(!Compare<Val<f32x4>, Val<f32x4>>);
static_assert(Bitcast<Val<f32>, u32> && !Bitcast<Val<f64>, u32>);
static_assert(Storable<f32x4> && !Storable<bool> && Shareable<f32x4> && !Shareable<bool>);

// Ours is chosen over the standard library's, which would return a reference.
using namespace std;
static_assert(std::same_as<decltype(min(thread_x(), thread_y())), Val<u32>>);
static_assert(std::same_as<decltype(max(thread_x(), thread_y())), Val<u32>>);

}  // namespace
}  // namespace isotach::test
