#pragma once

// One load of `gemv`, from 2 to 16 bytes wide.

template <int bytes>
struct BitsOf {
  using Type = u16;
};
template <>
struct BitsOf<4> {
  using Type = u32;
};
template <>
struct BitsOf<8> {
  using Type = uint2;
};
template <>
struct BitsOf<16> {
  using Type = uint4;
};

/// Elements as they came from memory. Taking 16-bit ones apart at once would wait for the load.
template <int count>
struct Loaded {
  using Bits = typename BitsOf<count * sizeof(Element)>::Type;
  Bits bits;

  __device__ void load(const Element* from) { bits = *reinterpret_cast<const Bits*>(from); }

  /// What is read only once should not push the rest out of the caches.
  __device__ void load_once(const Element* from) {
    bits = __ldcs(reinterpret_cast<const Bits*>(from));
  }

  __device__ Sum operator[](int i) const {
    if constexpr (is_same<Element, bf16> && count > 1) {
      const u32 pair = reinterpret_cast<const u32*>(&bits)[i / 2];
      return __uint_as_float(i % 2 == 0 ? pair << 16 : pair & 0xFFFF0000);
    } else if constexpr (is_same<Element, f16> && count > 1) {
      return widen(f16{u16(reinterpret_cast<const u32*>(&bits)[i / 2] >> i % 2 * 16)});
    } else {
      return widen(reinterpret_cast<const Element*>(&bits)[i]);
    }
  }
};
