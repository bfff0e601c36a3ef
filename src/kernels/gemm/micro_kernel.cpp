#include "kernels/gemm/micro_kernel.hpp"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm/micro_kernel.cpp"
#include <hwy/foreach_target.h>
// Must follow foreach_target.h.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isotach::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Two vectors of sums a row, two of B and one broadcast of A: 15 of 16 registers, or 27 of 32.
constexpr std::size_t rows = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 6 : 12;

template <Real T>
void multiply(std::size_t depth, const T* HWY_RESTRICT a, const T* HWY_RESTRICT b, T alpha, T beta,
              T* HWY_RESTRICT c, std::size_t ldc) {
  const hn::ScalableTag<T> d;
  const std::size_t lanes = hn::Lanes(d);
  // NOLINTNEXTLINE(*-avoid-c-arrays): std::array would lose the instruction set's attributes
  hn::Vec<decltype(d)> sums[rows][2];
#pragma GCC unroll 12
  for (std::size_t i = 0; i < rows; ++i) {
    sums[i][0] = sums[i][1] = hn::Zero(d);
    hwy::Prefetch(c + i * ldc);
    hwy::Prefetch(c + i * ldc + 2 * lanes - 1);
  }

#pragma GCC unroll 4
  for (std::size_t p = 0; p < depth; ++p, a += rows, b += 2 * lanes) {
    const auto left = hn::Load(d, b);
    const auto right = hn::Load(d, b + lanes);
#pragma GCC unroll 12
    for (std::size_t i = 0; i < rows; ++i) {
      const auto element = hn::Set(d, a[i]);
      sums[i][0] = hn::MulAdd(element, left, sums[i][0]);
      sums[i][1] = hn::MulAdd(element, right, sums[i][1]);
    }
  }

#pragma GCC unroll 24
  for (std::size_t i = 0; i < 2 * rows; ++i) {
    T* at = c + i / 2 * ldc + i % 2 * lanes;
    auto result = hn::Mul(hn::Set(d, alpha), sums[i / 2][i % 2]);
    if (beta != 0) result = hn::MulAdd(hn::Set(d, beta), hn::LoadU(d, at), result);
    hn::StoreU(result, d, at);
  }
}

template <Real T>
MicroKernel<T> describe() {
  static_assert(rows * 2 * hn::MaxLanes(hn::ScalableTag<T>()) <= MicroKernel<T>::most_elements);
  return {rows, 2 * hn::Lanes(hn::ScalableTag<T>()), multiply<T>};
}

MicroKernel<f32> describe_f32() { return describe<f32>(); }
MicroKernel<f64> describe_f64() { return describe<f64>(); }

}  // namespace
}  // namespace isotach::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isotach::kernels {

HWY_EXPORT(describe_f32);
HWY_EXPORT(describe_f64);

MicroKernel<f32> micro_kernel(f32 /*type*/) { return HWY_DYNAMIC_DISPATCH(describe_f32)(); }
MicroKernel<f64> micro_kernel(f64 /*type*/) { return HWY_DYNAMIC_DISPATCH(describe_f64)(); }

}  // namespace isotach::kernels
#endif
