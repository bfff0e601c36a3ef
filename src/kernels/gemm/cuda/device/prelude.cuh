#pragma once

// What every kernel starts with. Its constants come after this, and then its own file.

#include "arguments.hpp"

using namespace isotach::kernels::cuda;

using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;

struct f16 {
  u16 bits;
};

struct bf16 {
  u16 bits;
};

/// An f32 in memory that tensor cores multiply with 11 significant bits.
struct tf32 {
  f32 value;
};

template <class T, class U>
constexpr bool is_same = false;
template <class T>
constexpr bool is_same<T, T> = true;

/// Neighbours that move with one instruction.
template <class T, int size>
struct alignas(sizeof(T) * size) Pack {
  T at[size];
};

__device__ constexpr int ceil_div(int value, int divisor) {
  return (value + divisor - 1) / divisor;
}

__device__ inline f32 widen(f16 x) {
  f32 wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
  return wide;
}
__device__ inline f32 widen(bf16 x) { return __uint_as_float(u32{x.bits} << 16); }
__device__ inline f32 widen(f32 x) { return x; }
__device__ inline f64 widen(f64 x) { return x; }

/// Rounds to nearest, ties to even.
template <class T, class Wide>
__device__ inline T narrow(Wide x) {
  T rounded;
  if constexpr (is_same<T, f16>) {
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(rounded.bits) : "f"(x));
  } else if constexpr (is_same<T, bf16>) {
#if __CUDA_ARCH__ >= 800
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(rounded.bits) : "f"(x));
#else
    const u32 whole = __float_as_uint(x);
    rounded.bits = x != x ? 0x7FFF : (whole + 0x7FFF + (whole >> 16) % 2) >> 16;
#endif
  } else {
    rounded = x;
  }
  return rounded;
}

/// Two at once, `low` in the lower half. From sm_80 on.
template <class T>
__device__ inline u32 narrow_pair(f32 low, f32 high) {
  u32 pair;
  if constexpr (is_same<T, f16>) {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  } else {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  }
  return pair;
}

__device__ inline u32 shared_address(const void* pointer) {
  return static_cast<u32>(__cvta_generic_to_shared(pointer));
}

/// From sm_90 on, a kernel starts while the one before it drains, which hides the launch. So every
/// thread that touches global memory must call this first. It lets the next kernel do the same.
__device__ inline void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}
