#include "kernels/stream/simd_loops.hpp"

#include <bit>
#include <cstdint>

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/stream/simd_loops.cpp"
#include <hwy/foreach_target.h>
// Must follow foreach_target.h.
#include <hwy/cache_control.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace isotach::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <StreamOp Op, class D, class T>
HWY_INLINE hn::Vec<D> compute(D d, const T* out, const T* x, const T* y, T scale) {
  if constexpr (Op == StreamOp::copy) {
    return hn::LoadU(d, x);
  } else if constexpr (Op == StreamOp::mul) {
    return hn::Mul(hn::Set(d, scale), hn::LoadU(d, x));
  } else if constexpr (Op == StreamOp::add) {
    return hn::Add(hn::LoadU(d, x), hn::LoadU(d, y));
  } else if constexpr (Op == StreamOp::triad) {
    return hn::MulAdd(hn::Set(d, scale), hn::LoadU(d, y), hn::LoadU(d, x));
  } else {
    return hn::Add(hn::LoadU(d, out), compute<StreamOp::triad>(d, out, x, y, scale));
  }
}

template <StreamOp Op, Real T>
void apply(T* out, const T* x, const T* y, T scale, std::size_t size, bool bypass_cache) {
  const hn::ScalableTag<T> d;
  const hn::CappedTag<T, 1> one;
  const std::size_t lanes = hn::Lanes(d);
  std::size_t i = 0;
  for (; i < size && std::bit_cast<std::uintptr_t>(out + i) % (lanes * sizeof(T)) != 0; ++i) {
    hn::StoreU(compute<Op>(one, out + i, x + i, y + i, scale), one, out + i);
  }
  if (bypass_cache) {
    for (; i + lanes <= size; i += lanes)
      hn::Stream(compute<Op>(d, out + i, x + i, y + i, scale), d, out + i);
    hwy::FlushStream();
  }
  for (; i + lanes <= size; i += lanes)
    hn::Store(compute<Op>(d, out + i, x + i, y + i, scale), d, out + i);
  for (; i < size; ++i) hn::StoreU(compute<Op>(one, out + i, x + i, y + i, scale), one, out + i);
}

template <Real T>
void elementwise(StreamOp op, T* out, const T* x, const T* y, T scale, std::size_t size,
                 bool bypass_cache) {
  switch (op) {
    case StreamOp::copy: return apply<StreamOp::copy>(out, x, y, scale, size, bypass_cache);
    case StreamOp::mul: return apply<StreamOp::mul>(out, x, y, scale, size, bypass_cache);
    case StreamOp::add: return apply<StreamOp::add>(out, x, y, scale, size, bypass_cache);
    case StreamOp::triad: return apply<StreamOp::triad>(out, x, y, scale, size, bypass_cache);
    default:
      return apply<StreamOp::nstream>(out, x, y, scale, size, false);  // it reads `out` anyway
  }
}

template <Real T>
T dot(const T* x, const T* y, std::size_t size) {
  const hn::ScalableTag<T> d;
  const std::size_t lanes = hn::Lanes(d);
  // Several sums, since each multiply-add must wait for the last one into the same register.
  constexpr std::size_t chains = 4;
  // NOLINTNEXTLINE(*-avoid-c-arrays): std::array would lose the instruction set's attributes
  hn::Vec<decltype(d)> sums[chains]{hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
  std::size_t i = 0;
  while (i + chains * lanes <= size) {
    for (auto& sum : sums) {
      sum = hn::MulAdd(hn::LoadU(d, x + i), hn::LoadU(d, y + i), sum);
      i += lanes;
    }
  }
  T total =
      hn::GetLane(hn::SumOfLanes(d, hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3]))));
  for (; i < size; ++i) total += x[i] * y[i];
  return total;
}

SimdLoops<f32> loops_f32() { return {elementwise<f32>, dot<f32>}; }
SimdLoops<f64> loops_f64() { return {elementwise<f64>, dot<f64>}; }

}  // namespace
}  // namespace isotach::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace isotach::kernels {

HWY_EXPORT(loops_f32);
HWY_EXPORT(loops_f64);

SimdLoops<f32> simd_loops(f32 /*type*/) { return HWY_DYNAMIC_DISPATCH(loops_f32)(); }
SimdLoops<f64> simd_loops(f64 /*type*/) { return HWY_DYNAMIC_DISPATCH(loops_f64)(); }

}  // namespace isotach::kernels
#endif
