#pragma once

// A traced scalar as a lane of vec.hpp, built from the operations that every dialect has.

#include <concepts>
#include <limits>
#include <numbers>

#include <isotach/lang/arithmetic.hpp>
#include <isotach/lang/memory.hpp>
#include <isotach/lang/value.hpp>
#include <isotach/vec/scalar.hpp>

namespace isotach::vec_detail {

template <class T>
concept LaneType = Number<T> || std::same_as<T, bool>;

template <class T, int Lanes>
struct TracedOperand {
  static constexpr int lanes = Lanes;
  static constexpr bool is_traced = true;
  using Scalar = lang::Val<T>;
  using Number = T;
  template <class U>
  using Like = lang::Val<U>;
};

template <LaneType T>
struct Operand<lang::Val<T>> : TracedOperand<T, 0> {};
template <LaneType T>
struct Operand<lang::Var<T>> : TracedOperand<T, 0> {};
template <LaneType T>
struct Operand<lang::Element<T>> : TracedOperand<T, 0> {};

template <class T>
struct Lane<lang::Val<T>> {
  using V = lang::Val<T>;
  using Bool = lang::Val<bool>;

  template <class X>
  static V from(const X& x) {
    if constexpr (!is_traced<X>) {
      return static_cast<T>(x);
    } else if constexpr (std::same_as<NumberOf<X>, T>) {
      return x;
    } else if constexpr (std::same_as<T, bool>) {
      return x != 0;
    } else {
      return lang::cast<T>(x);
    }
  }

  template <class X>
  static V from_bits(const X& x) {
    return lang::bitcast<T>(x);
  }

  static V select(const Bool& condition, const V& if_true, const V& if_false) {
    if constexpr (std::same_as<T, bool>) {
      return (condition && if_true) || (!condition && if_false);
    } else {
      return lang::select(condition, if_true, if_false);
    }
  }

  static V min(const V& x, const V& y) { return lang::min(x, y); }
  static V max(const V& x, const V& y) { return lang::max(x, y); }
  static V abs(const V& x) { return lang::abs(x); }
  static V fma(const V& a, const V& b, const V& c) { return lang::fma(a, b, c); }
  static V sqrt(const V& x) { return lang::sqrt(x); }
  static V inversesqrt(const V& x) { return 1 / sqrt(x); }

  static V floor(const V& x) { return lang::floor(x); }
  static V ceil(const V& x) { return -floor(-x); }
  static V trunc(const V& x) { return select(x < 0, ceil(x), floor(x)); }
  static V fraction(const V& x) { return x - trunc(x); }

  // floor(x + 0.5) would be wrong wherever that sum rounds.
  static V round(const V& x) {
    const V size = abs(x);
    const V below = floor(size);
    const V nearest = select(size - below < 0.5F, below, below + 1);
    return select(x < 0, -nearest, nearest);
  }

  static V rint(const V& x) { return select(x - floor(x) == 0.5F, 2 * round(x * 0.5F), round(x)); }

  // Vulkan and WebGPU may assume that no real is NaN or infinite, but cannot assume it of bits.
  static Bool isnan(const V& x) {
    if constexpr (std::same_as<T, f32>) {
      return magnitude_bits(x) > exponent_bits;
    } else {
      return !(abs(x) >= 0);
    }
  }

  static Bool isinf(const V& x) {
    if constexpr (std::same_as<T, f32>) {
      return magnitude_bits(x) == exponent_bits;
    } else {
      return abs(x) > std::numeric_limits<T>::max();
    }
  }

  // The rest need the language's exp, log or bitcast, and so are for f32 only.

  static V exp(const V& x) { return lang::exp(x); }
  static V log(const V& x) { return lang::log(x); }
  static V exp2(const V& x) { return exp(x * std::numbers::ln2_v<T>); }
  static V log2(const V& x) { return log(x) * std::numbers::log2e_v<T>; }
  static V pow(const V& x, const V& y) { return select(x == 0, 0, exp(y * log(x))); }

  static lang::Val<i32> exponent(const V& x) {
    const auto biased = lang::cast<i32>(magnitude_bits(x) >> fraction_width);
    return lang::select(biased == 0, 0, biased - (bias - 1));
  }

  static V significand(const V& x) {
    constexpr u32 half = u32{bias - 1} << fraction_width;
    const auto bits = lang::bitcast<u32>(x);
    return select((bits & exponent_bits) == 0, 0, from_bits((bits & ~exponent_bits) | half));
  }

  // In two steps, since 2 to the power need not be an f32 where the result is.
  static V ldexp(const V& x, const lang::Val<i32>& power) {
    const auto bounded = lang::min(lang::max(power, 2 * (1 - bias)), 2 * bias);
    const auto half = bounded >> 1;
    return x * power_of_two(half) * power_of_two(bounded - half);
  }

 private:
  static constexpr u32 fraction_width = 23;
  static constexpr i32 bias = 127;
  static constexpr u32 exponent_bits = 0x7F800000;

  static lang::Val<u32> magnitude_bits(const V& x) { return lang::bitcast<u32>(x) & 0x7FFFFFFFU; }
  static V power_of_two(const lang::Val<i32>& n) { return from_bits((n + bias) << fraction_width); }
};

}  // namespace isotach::vec_detail
