#pragma once

// The operations on one lane from which all of vec.hpp is built.

#include <isotach/vec/traits.hpp>

// CUDA's and HIP's compilers declare C's maths themselves. GCC and Clang, which SYCL's compilers
// are, know it as built-ins.
#if defined(__CUDACC__) || defined(__HIP__)
#define ISOTACH_VEC_LIBM(name) ::name
#elif defined(__GNUC__) || defined(__clang__)
#define ISOTACH_VEC_LIBM(name) __builtin_##name
#else
#include <cmath>
#include <cstring>
#define ISOTACH_VEC_LIBM(name) ::std::name
#endif

#define ISOTACH_VEC_FROM_LIBM(name)             \
  template <class... Xs>                        \
  ISOTACH_HOST_DEVICE static T name(Xs... xs) { \
    if constexpr (is_same<T, float>) {          \
      return ISOTACH_VEC_LIBM(name##f)(xs...);  \
    } else {                                    \
      return ISOTACH_VEC_LIBM(name)(xs...);     \
    }                                           \
  }

namespace isotach::vec_detail {

/// For a C++ number. The kernel language has the same for its traced values.
template <class T>
struct Lane {
  template <class X>
  ISOTACH_VEC_FN static T from(const X& x) {
    static_assert(!is_traced<X>, "a vec4 holds C++ numbers; write Val<vec4>(...) for traced ones");
    return static_cast<T>(x);
  }

  template <class X>
  ISOTACH_HOST_DEVICE static T from_bits(X x) {
    static_assert(sizeof(X) == sizeof(T));
    T result;
#ifdef __HIP__
    __builtin_memcpy(&result, &x, sizeof(T));
#else
    ISOTACH_VEC_LIBM(memcpy)(&result, &x, sizeof(T));
#endif
    return result;
  }

  ISOTACH_VEC_FN static T select(bool condition, T if_true, T if_false) {
    return condition ? if_true : if_false;
  }

  // A GPU's one instruction for these passes over a NaN, so the host does too.
  ISOTACH_VEC_FN static T min(T x, T y) {
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
    if constexpr (is_real<T>) return fmin(x, y);
#endif
    return y < x || is_unordered(x) ? y : x;
  }

  ISOTACH_VEC_FN static T max(T x, T y) {
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
    if constexpr (is_real<T>) return fmax(x, y);
#endif
    return x < y || is_unordered(x) ? y : x;
  }

  ISOTACH_VEC_FN static T abs(T x) {
    if constexpr (is_real<T>) {
      return fabs(x);
    } else {
      return x < 0 ? -x : x;
    }
  }

  ISOTACH_HOST_DEVICE static T inversesqrt(T x) {
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
    return rsqrt(x);
#else
    return 1 / sqrt(x);
#endif
  }

  ISOTACH_HOST_DEVICE static T fraction(T x) {
    T whole{};
    return modf(x, &whole);
  }

  ISOTACH_HOST_DEVICE static T significand(T x) {
    int power = 0;
    return frexp(x, &power);
  }

  ISOTACH_HOST_DEVICE static int exponent(T x) {
    int power = 0;
    frexp(x, &power);
    return power;
  }

  // These read the bits, so that they still answer under -ffast-math.
  ISOTACH_HOST_DEVICE static bool isnan(T x) { return magnitude_bits(x) > infinity_bits(); }
  ISOTACH_HOST_DEVICE static bool isinf(T x) { return magnitude_bits(x) == infinity_bits(); }

  // clang-format off
  ISOTACH_VEC_FROM_LIBM(floor) ISOTACH_VEC_FROM_LIBM(ceil)  ISOTACH_VEC_FROM_LIBM(trunc)
  ISOTACH_VEC_FROM_LIBM(round) ISOTACH_VEC_FROM_LIBM(rint)  ISOTACH_VEC_FROM_LIBM(fma)
  ISOTACH_VEC_FROM_LIBM(frexp) ISOTACH_VEC_FROM_LIBM(ldexp) ISOTACH_VEC_FROM_LIBM(modf)
  ISOTACH_VEC_FROM_LIBM(sqrt)  ISOTACH_VEC_FROM_LIBM(pow)   ISOTACH_VEC_FROM_LIBM(atan2)
  ISOTACH_VEC_FROM_LIBM(exp)   ISOTACH_VEC_FROM_LIBM(exp2)
  ISOTACH_VEC_FROM_LIBM(log)   ISOTACH_VEC_FROM_LIBM(log2)
  ISOTACH_VEC_FROM_LIBM(sin)   ISOTACH_VEC_FROM_LIBM(cos)   ISOTACH_VEC_FROM_LIBM(tan)
  ISOTACH_VEC_FROM_LIBM(asin)  ISOTACH_VEC_FROM_LIBM(acos)  ISOTACH_VEC_FROM_LIBM(atan)
  ISOTACH_VEC_FROM_LIBM(sinh)  ISOTACH_VEC_FROM_LIBM(cosh)  ISOTACH_VEC_FROM_LIBM(tanh)
  ISOTACH_VEC_FROM_LIBM(asinh) ISOTACH_VEC_FROM_LIBM(acosh) ISOTACH_VEC_FROM_LIBM(atanh)

 private:
  ISOTACH_VEC_FROM_LIBM(fabs)
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
  ISOTACH_VEC_FROM_LIBM(fmin)  ISOTACH_VEC_FROM_LIBM(fmax)  ISOTACH_VEC_FROM_LIBM(rsqrt)
#endif

  using Bits = Either<sizeof(T) == 8, unsigned long long, unsigned>;
  // clang-format on

  ISOTACH_VEC_FN static bool is_unordered(T x) {
    return x != x;  // NOLINT(misc-redundant-expression)
  }

  ISOTACH_HOST_DEVICE static Bits magnitude_bits(T x) {
    return Lane<Bits>::from_bits(x) & (~Bits{0} >> 1U);
  }

  ISOTACH_VEC_FN static Bits infinity_bits() {
    return static_cast<Bits>(sizeof(T) == 8 ? 0x7FF0000000000000ULL : 0x7F800000ULL);
  }
};

}  // namespace isotach::vec_detail

#undef ISOTACH_VEC_FROM_LIBM
#undef ISOTACH_VEC_LIBM
