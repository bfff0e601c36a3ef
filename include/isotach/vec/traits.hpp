#pragma once

// What vec.hpp asks about types. NVRTC and hiprtc have no <type_traits>.

/// Marks a function for the host and the device alike.
#ifdef __HIP__
#define ISOTACH_HOST_DEVICE __attribute__((host, device))
#elif defined(__CUDACC__)
#define ISOTACH_HOST_DEVICE __host__ __device__
#else
#define ISOTACH_HOST_DEVICE
#endif

#define ISOTACH_VEC_FN ISOTACH_HOST_DEVICE constexpr

// NOLINTBEGIN(modernize-use-constraints): this is C++17
namespace isotach {

/// How a vector of two or four components is aligned: for one wide load, or as its scalars.
enum class Packing { aligned, packed };

template <class T, int N, Packing P = Packing::aligned>
struct BasicVec;

template <class T, int Columns, int Rows = Columns>
struct BasicMat;

}  // namespace isotach

namespace isotach::vec_detail {

using Size = decltype(sizeof(int));

template <class A, class B>
inline constexpr bool is_same = false;
template <class A>
inline constexpr bool is_same<A, A> = true;

template <bool Condition, class T>
struct Enable {};
template <class T>
struct Enable<true, T> {
  using type = T;
};

/// T, or no type, which takes an overload out of the running.
template <bool Condition, class T = int>
using If = typename Enable<Condition, T>::type;

template <bool Condition, class A, class B>
struct Choose {
  using type = B;
};
template <class A, class B>
struct Choose<true, A, B> {
  using type = A;
};

template <bool Condition, class A, class B>
using Either = typename Choose<Condition, A, B>::type;

template <class T>
ISOTACH_HOST_DEVICE const T& some();  // for decltype only

template <int... I>
struct Indices {};

template <int N, int... I>
struct CountUp : CountUp<N - 1, N - 1, I...> {};
template <int... I>
struct CountUp<0, I...> {
  using type = Indices<I...>;
};

template <int N>
using IndicesBelow = typename CountUp<N>::type;

template <class T, class... Candidates>
inline constexpr bool is_one_of = (is_same<T, Candidates> || ...);

template <class T>
inline constexpr bool is_cpp_real = is_one_of<T, float, double>;

template <class T>
inline constexpr bool is_cpp_integer =
    is_one_of<T, signed char, unsigned char, short, unsigned short, int, unsigned, long,
              unsigned long, long long, unsigned long long>;

/// Describes an operand: a scalar, which has 0 lanes, or a vector. Anything else has -1.
/// The kernel language adds its traced values.
template <class X>
struct Operand {
  static constexpr int lanes = is_cpp_real<X> || is_cpp_integer<X> || is_same<X, bool> ? 0 : -1;
  static constexpr bool is_traced = false;
  /// The type of one lane.
  using Scalar = X;
  /// The C++ number that a lane stands for.
  using Number = X;
  /// What a lane would be if it stood for a U.
  template <class U>
  using Like = U;
};

template <class T, int N, Packing P>
struct Operand<BasicVec<T, N, P>> : Operand<T> {
  static constexpr int lanes = N;
};

template <class X>
using ScalarOf = typename Operand<X>::Scalar;
template <class X>
using NumberOf = typename Operand<X>::Number;
template <class X, class U>
using Like = typename Operand<X>::template Like<U>;

template <class X>
inline constexpr int lanes_of = Operand<X>::lanes;
template <class X>
inline constexpr bool is_scalar = lanes_of<X> == 0;
template <class X>
inline constexpr bool is_vector = lanes_of<X> > 0;
template <class X>
inline constexpr bool is_traced = Operand<X>::is_traced;
template <class X>
inline constexpr bool is_real = is_cpp_real<NumberOf<X>>;
template <class X>
inline constexpr bool is_integer = is_cpp_integer<NumberOf<X>>;
template <class X>
inline constexpr bool is_bool = is_same<NumberOf<X>, bool>;
template <class X>
inline constexpr bool is_number = is_real<X> || is_integer<X>;
template <class X>
inline constexpr bool is_signed = is_real<X> || is_same<NumberOf<X>, int>;

/// A copy of `x`, to take the lanes from. nvcc makes one wide load of a whole copy, but may make
/// four narrow ones of members that are read by reference. Traced variables cannot be copied.
template <class X>
ISOTACH_VEC_FN Either<is_traced<X>, const X&, X> in_one_piece(const X& x) {
  return x;  // NOLINT(bugprone-return-const-ref-from-parameter): used within one expression
}

/// Whether the scalar or vector X may stand beside lanes of T. Vectors and traced values never
/// change their type. A C++ scalar does, so that `v * 2` and `v * 0.5` mean what they do in GLSL,
/// except that a real is no integer, and that the kernel language takes no double for an f32.
template <class X, class T>
inline constexpr bool suits =
    lanes_of<X> >= 0 &&
    (is_same<NumberOf<X>, NumberOf<T>> ||
     (is_scalar<X> && !is_traced<X> &&
      (is_integer<X> ? is_number<T>
                     : is_real<X> && is_real<T> && (!is_traced<T> || is_same<X, float>))));

/// Of several operands, the one with the strongest claim to give the result its type.
template <class X>
inline constexpr int claim_of = is_traced<X>         ? 6
                                : is_vector<X>       ? 5
                                : is_same<X, double> ? 4
                                : is_same<X, float>  ? 3
                                : is_same<X, int>    ? 1
                                                     : 2;

template <class Best, class... Xs>
struct Strongest {
  using type = Best;
};
template <class Best, class X, class... Xs>
struct Strongest<Best, X, Xs...>
    : Strongest<Either<(claim_of<X> > claim_of<Best>), X, Best>, Xs...> {};

template <int Most, int... Lanes>
inline constexpr int most_of = Most;
template <int Most, int Next, int... Lanes>  // NOLINTNEXTLINE(bugprone-branch-clone): if equal
inline constexpr int most_of<Most, Next, Lanes...> = most_of<(Next > Most ? Next : Most), Lanes...>;

template <class T, int N, class... Xs>
struct Agreement : Enable<is_one_of<NumberOf<T>, float, double, int, unsigned, bool> &&
                              ((suits<Xs, T> && (is_scalar<Xs> || lanes_of<Xs> == N)) && ...),
                          BasicVec<T, N>> {};

template <class... Xs>
struct Meeting
    : Agreement<ScalarOf<typename Strongest<Xs...>::type>, most_of<1, lanes_of<Xs>...>, Xs...> {};
template <>
struct Meeting<> {};

/// The aligned vector that all of `Xs` widen to, if there is one. For scalars it has one lane.
template <class... Xs>
using Common = typename Meeting<Xs...>::type;

}  // namespace isotach::vec_detail
// NOLINTEND(modernize-use-constraints)
