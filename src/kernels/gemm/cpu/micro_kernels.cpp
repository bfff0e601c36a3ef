#include "kernels/gemm/cpu/micro_kernels.hpp"

#include <algorithm>
#include <array>
#include <cstring>

// The extensions of AVX-512, which have the bits below its own, would give the same code again.
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS                                                                 \
  ((HWY_AVX3 - 1) | HWY_SSSE3 | HWY_SSE4 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | \
   HWY_RVV)

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm/cpu/micro_kernels.cpp"
#include <hwy/foreach_target.h>
// Must follow foreach_target.h.
#include <hwy/highway.h>

// NOLINTBEGIN(*-avoid-c-arrays): a std::array of vectors would lose their attributes
HWY_BEFORE_NAMESPACE();
namespace isotach::kernels::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr bool has_32_registers = HWY_ARCH_ARM_A64 != 0 || HWY_TARGET == HWY_AVX3;
/// Where there is no instruction for it, Highway's conversion of f16 is not IEEE 754's.
constexpr bool converts_f16 = HWY_ARCH_ARM_A64 != 0 || HWY_TARGET <= HWY_AVX2;

// The sums, a row of B and an element of A take 28 of 32 registers, or 15 of 16.
constexpr u64 tile_rows = has_32_registers ? 8 : 6;
constexpr u64 tile_vectors = has_32_registers ? 3 : 2;

template <class T>
using Tag = hn::ScalableTag<SumOf<T>>;
template <class T>
using Vector = hn::Vec<Tag<T>>;
template <class T>
constexpr u64 lanes = hn::MaxLanes(Tag<T>());

/// Loads a vector of sums from elements of any type.
template <class D, class T>
HWY_INLINE hn::Vec<D> load(D d, const T* from) {
  if constexpr (Real<T>) {
    return hn::LoadU(d, from);
  } else if constexpr (std::same_as<T, bf16>) {
    const auto bits = hn::LoadU(hn::Rebind<std::uint16_t, D>(), &from->bits);
    return hn::BitCast(d, hn::ShiftLeft<16>(hn::PromoteTo(hn::RebindToUnsigned<D>(), bits)));
  } else if constexpr (converts_f16) {
    const auto bits = hn::LoadU(hn::Rebind<std::uint16_t, D>(), &from->bits);
    return hn::PromoteTo(d, hn::BitCast(hn::Rebind<hwy::float16_t, D>(), bits));
  } else {
    std::array<f32, hn::MaxLanes(D())> wide{};
    for (u64 i = 0; i < wide.size(); ++i) wide[i] = static_cast<f32>(from[i]);
    return hn::LoadU(d, wide.data());
  }
}

/// Rounds to nearest, ties to even.
template <class T>
HWY_INLINE void store(Vector<T> sums, T* to) {
  const Tag<T> d;
  if constexpr (Real<T>) {
    hn::StoreU(sums, d, to);
  } else if constexpr (std::same_as<T, bf16>) {
    const hn::RebindToSigned<Tag<T>> words;
    const hn::Rebind<std::int16_t, Tag<T>> halves;
    const auto bits = hn::BitCast(words, sums);
    const auto is_odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1));
    const auto rounded = hn::Add(bits, hn::Add(is_odd, hn::Set(words, 0x7FFF)));
    // The NaN that arithmetic gives is quiet, so its upper half is one too.
    const auto kept = hn::IfThenElse(hn::RebindMask(words, hn::IsNaN(sums)), bits, rounded);
    hn::StoreU(hn::DemoteTo(halves, hn::ShiftRight<16>(kept)), halves,
               reinterpret_cast<std::int16_t*>(to));
  } else if constexpr (converts_f16) {
    const hn::Rebind<std::uint16_t, Tag<T>> halves;
    const auto rounded = hn::DemoteTo(hn::Rebind<hwy::float16_t, Tag<T>>(), sums);
    hn::StoreU(hn::BitCast(halves, rounded), halves, &to->bits);
  } else {
    std::array<f32, lanes<T>> wide{};
    hn::StoreU(sums, d, wide.data());
    for (u64 i = 0; i < wide.size(); ++i) to[i] = T(wide[i]);
  }
}

/// Loads no more than `count` elements. The other lanes are 0.
template <class T>
HWY_INLINE Vector<T> load_some(const T* from, u64 count) {
  if (HWY_LIKELY(count >= lanes<T>)) return load(Tag<T>(), from);
  std::array<T, lanes<T>> some{};
  std::memcpy(some.data(), from, count * sizeof(T));
  return load(Tag<T>(), some.data());
}

template <class T>
HWY_INLINE void store_some(Vector<T> sums, T* to, u64 count) {
  if (HWY_LIKELY(count >= lanes<T>)) return store(sums, to);
  std::array<T, lanes<T>> some{};
  store(sums, some.data());
  std::memcpy(to, some.data(), count * sizeof(T));
}

template <class T>
HWY_INLINE void scale_into(T* c, u64 count, Vector<T> sums, Scaling<SumOf<T>> scaling) {
  const Tag<T> d;
  Vector<T> result = hn::Mul(hn::Set(d, scaling.alpha), sums);
  if (scaling.beta != 0) result = hn::MulAdd(hn::Set(d, scaling.beta), load_some(c, count), result);
  store_some(result, c, count);
}

/// Adds the outer product of column `p` of A and a row of B.
template <class T, u64 Height, u64 Vectors>
HWY_INLINE void add_step(const T* (&a)[Height], u64 p, const T* b,
                         Vector<T> (&sums)[Height][Vectors]) {
  const Tag<T> d;
  Vector<T> row[Vectors];
#pragma GCC unroll 4
  for (u64 j = 0; j < Vectors; ++j) {
    row[j] = hn::Load(d, b + j * lanes<T>);
  }
#pragma GCC unroll 8
  for (u64 i = 0; i < Height; ++i) {
    const Vector<T> element = hn::Set(d, a[i][p]);
#pragma GCC unroll 4
    for (u64 j = 0; j < Vectors; ++j) sums[i][j] = hn::MulAdd(element, row[j], sums[i][j]);
  }
}

HWY_INLINE void fetch_into_l2(const void* line) { __builtin_prefetch(line, 0, 2); }

/// Spreads the fetching of bytes over a loop's turns, since a burst would stall the loads behind
/// it.
class Fetcher {
 public:
  /// With no bytes it asks for `near` each time, which spares the loop a branch.
  Fetcher(Bytes bytes, u64 turns, const void* near)
      : at_(bytes.empty() ? static_cast<const std::byte*>(near) : bytes.data()),
        step_(bytes.empty() || turns == 0 ? 0 : std::min(cache_line, bytes.size() / turns)) {}

  void fetch() {
    fetch_into_l2(at_);
    at_ += step_;
  }

 private:
  const std::byte* at_;
  u64 step_;
};

template <Real T, u64 Height, u64 Vectors>
HWY_NOINLINE void multiply_in_registers(const TileProduct<T>& product) {
  constexpr u64 pitch = tile_vectors * lanes<T>;
  constexpr u64 steps_per_turn = 4;
  constexpr u64 line = cache_line / sizeof(T);
  const u64 rows = product.extent.rows;
  const Rows<T> c = product.c;
  const T* a[Height];
  Vector<T> sums[Height][Vectors];
#pragma GCC unroll 8
  for (u64 i = 0; i < Height; ++i) {
    // Rows past the edge repeat the last, which spares the loop a guard.
    const u64 row = std::min(i, rows - 1);
    a[i] = product.a[row];
#pragma GCC unroll 4
    for (u64 j = 0; j < Vectors; ++j) {
      sums[i][j] = hn::Zero(Tag<T>());
      if (j * lanes<T> % line == 0) fetch_into_l2(c[row] + j * lanes<T>);
    }
    fetch_into_l2(c[row] + Vectors * lanes<T> - 1);
  }

  const T* b = product.b;
  const u64 turns = product.depth / steps_per_turn;
  Fetcher first(product.upcoming[0], turns, b);
  Fetcher second(product.upcoming[1], turns, b);
  u64 p = 0;
  for (; p < turns * steps_per_turn; p += steps_per_turn) {
    first.fetch();
    second.fetch();
#pragma GCC unroll 4
    for (u64 step = 0; step < steps_per_turn; ++step, b += pitch) add_step(a, p + step, b, sums);
  }
  for (; p < product.depth; ++p, b += pitch) add_step(a, p, b, sums);

  const Scaling<T> scaling = product.scaling;
#pragma GCC unroll 8
  for (u64 i = 0; i < Height; ++i) {
#pragma GCC unroll 4
    for (u64 j = 0; j < Vectors; ++j) {
      if (i < rows) scale_into(c[i] + j * lanes<T>, lanes<T>, sums[i][j], scaling);
    }
  }
}

/// Takes a smaller tile for an edge or a skinny matrix.
template <Real T, u64 Vectors = tile_vectors>
void multiply(const TileProduct<T>& product) {
  if constexpr (Vectors > 1) {
    if (product.extent.columns <= (Vectors - 1) * lanes<T>)
      return multiply<T, Vectors - 1>(product);
  }
  if (product.extent.rows <= 2) return multiply_in_registers<T, 2, Vectors>(product);
  multiply_in_registers<T, tile_rows, Vectors>(product);
}

template <class T>
void copy(Rows<const T> from, Extent extent, Rows<SumOf<T>> to) {
  for (u64 i = 0; i < extent.rows; ++i) {
    for (u64 j = 0; j < extent.columns; j += lanes<T>)
      store(load_some(from[i] + j, extent.columns - j), to[i] + j);
  }
}

/// Transposes a square with as many rows as `d` has lanes, by perfect shuffles.
template <class D, class T>
HWY_INLINE void transpose_square(D d, Rows<const T> from, Rows<SumOf<T>> to) {
  constexpr u64 side = hn::MaxLanes(D());
  hn::Vec<D> rows[side];
#pragma GCC unroll 4
  for (u64 i = 0; i < side; ++i) rows[i] = load(d, from[i]);
  if constexpr (side > 1) {
#pragma GCC unroll 2
    for (u64 round = 0; round < side / 2; ++round) {
      hn::Vec<D> mixed[side];
#pragma GCC unroll 2
      for (u64 i = 0; i < side / 2; ++i) {
        mixed[2 * i] = InterleaveLower(d, rows[i], rows[i + side / 2]);
        mixed[2 * i + 1] = InterleaveUpper(d, rows[i], rows[i + side / 2]);
      }
#pragma GCC unroll 4
      for (u64 i = 0; i < side; ++i) rows[i] = mixed[i];
    }
  }
#pragma GCC unroll 4
  for (u64 i = 0; i < side; ++i) hn::StoreU(rows[i], d, to[i]);
}

template <class T>
void transpose(Rows<const T> from, Extent extent, Rows<SumOf<T>> to) {
  // Wider squares would need shuffles across blocks, which each instruction set does its own way.
  using Square = hn::CappedTag<SumOf<T>, 16 / sizeof(SumOf<T>)>;
  constexpr u64 side = hn::MaxLanes(Square());
  const auto cover = [&](auto d) HWY_ATTR {
    constexpr u64 step = hn::MaxLanes(decltype(d)());
    // A strip has few enough rows for the processor to fetch ahead in each.
    constexpr u64 strip = 16;
    for (u64 first = 0; first < extent.rows; first += strip) {
      for (u64 j = 0; j < extent.columns; j += step) {
        // Squares at an edge overlap those before them.
        const u64 x = std::min(j, extent.columns - step);
        for (u64 i = first; i < std::min(first + strip, extent.rows); i += step) {
          const u64 y = std::min(i, extent.rows - step);
          transpose_square(d, from.from(y, x), to.from(x, y));
        }
      }
    }
  };
  if (std::min(extent.rows, extent.columns) >= side) return cover(Square());
  cover(hn::CappedTag<SumOf<T>, 1>());
}

/// Adds the products of no more than `count` elements of each row, from `p` on.
template <class T, u64 Height, u64 Width>
HWY_INLINE void add_products(const T* (&x)[Height], const T* (&y)[Width], u64 p, u64 count,
                             Vector<T> (&sums)[Height][Width]) {
  Vector<T> left[Height];
#pragma GCC unroll 4
  for (u64 i = 0; i < Height; ++i) left[i] = load_some(x[i] + p, count);
#pragma GCC unroll 4
  for (u64 j = 0; j < Width; ++j) {
    const Vector<T> right = load_some(y[j] + p, count);
#pragma GCC unroll 4
    for (u64 i = 0; i < Height; ++i) sums[i][j] = hn::MulAdd(left[i], right, sums[i][j]);
  }
}

template <class T, u64 Height>
void dot_in_registers(Rows<const T> x, Rows<const T> y, Extent extent, u64 depth,
                      Rows<SumOf<T>> totals) {
  const Tag<T> d;
  const T* x_rows[Height];
  const T* y_rows[dot_rows];
  Vector<T> sums[Height][dot_rows];
#pragma GCC unroll 16
  for (u64 at = 0; at < Height * dot_rows; ++at) {
    const u64 i = at / dot_rows;
    const u64 j = at % dot_rows;
    x_rows[i] = x[std::min(i, extent.rows - 1)];
    y_rows[j] = y[std::min(j, extent.columns - 1)];
    sums[i][j] = hn::Zero(d);
  }
  // The remainder comes first, while no sum has to outlive its calls to memcpy.
  const u64 remainder = depth % lanes<T>;
  if (remainder != 0) add_products(x_rows, y_rows, 0, remainder, sums);
  for (u64 p = remainder; p < depth; p += lanes<T>) add_products(x_rows, y_rows, p, lanes<T>, sums);
#pragma GCC unroll 16
  for (u64 at = 0; at < Height * dot_rows; ++at) {
    const u64 i = at / dot_rows;
    const u64 j = at % dot_rows;
    if (i < extent.rows) totals[i][j] = hn::GetLane(hn::SumOfLanes(d, sums[i][j]));
  }
}

template <class T>
void dot(Rows<const T> x, Rows<const T> y, Extent extent, u64 depth, Rows<SumOf<T>> sums) {
  constexpr u64 height = has_32_registers ? 4 : 2;
  if (extent.rows == 1) return dot_in_registers<T, 1>(x, y, extent, depth, sums);
  for (u64 i = 0; i < extent.rows; i += height) {
    dot_in_registers<T, height>(x.from(i, 0), y, {extent.rows - i, extent.columns}, depth,
                                sums.from(i, 0));
  }
}

template <class T>
void finish(Rows<const SumOf<T>> sums, Extent extent, Scaling<SumOf<T>> scaling, Rows<T> c) {
  for (u64 i = 0; i < extent.rows; ++i) {
    for (u64 j = 0; j < extent.columns; j += lanes<T>) {
      const u64 count = extent.columns - j;
      scale_into(c[i] + j, count, load_some(sums[i] + j, count), scaling);
    }
  }
}

template <class T>
constexpr MicroKernels<T> kernels_for() {
  static_assert(tile_rows * tile_vectors * lanes<T> <= most_tile_elements);
  return {.lanes = lanes<T>,
          .tile = {tile_rows, tile_vectors * lanes<T>},
          .multiply = multiply<SumOf<T>>,
          .copy = copy<T>,
          .transpose = transpose<T>,
          .dot = dot<T>,
          .finish = finish<T>};
}

const InstructionSet* describe() {
  static const InstructionSet set{
      hwy::TargetName(HWY_TARGET),
      {kernels_for<f16>(), kernels_for<bf16>(), kernels_for<f32>(), kernels_for<f64>()}};
  return &set;
}

}  // namespace
}  // namespace isotach::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
// NOLINTEND(*-avoid-c-arrays)

#if HWY_ONCE
namespace isotach::kernels::cpu {

HWY_EXPORT(describe);

const InstructionSet& instruction_set() { return *HWY_DYNAMIC_DISPATCH(describe)(); }

}  // namespace isotach::kernels::cpu
#endif
