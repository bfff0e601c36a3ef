#pragma once

// The instructions with which a warp multiplies small matrices on the tensor cores, from sm_80 on.
// Lane 4 g + t holds these registers of a 16 x depth A, a depth x 8 B and their 16 x 8 sums:
//
//   a[i]     row g + 8 (i % 2)    k = t + 4 (i / 2)
//   b[i]     column g             k = t + 4 i
//   sums[i]  row g + 8 (i / 2)    column 2 t + i % 2
//
// Here k counts registers. One holds two neighbours in k of a 16-bit type, whose depth is thus 16.

/// Loads four blocks of 8 lines of 16 bytes from shared memory. Lane 8 i + r names line r of block
/// i, and lane 4 g + t gets word t of line g of each. If `transposes`, it gets the 16-bit element g
/// of lines 2 t and 2 t + 1.
template <bool transposes>
__device__ inline void load_blocks(u32 (&blocks)[4], u32 line_address) {
  if constexpr (transposes) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(blocks[0]), "=r"(blocks[1]), "=r"(blocks[2]), "=r"(blocks[3])
                 : "r"(line_address));
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(blocks[0]), "=r"(blocks[1]), "=r"(blocks[2]), "=r"(blocks[3])
                 : "r"(line_address));
  }
}

/// To nearest. Left to themselves the tensor cores would truncate.
__device__ inline u32 round_to_tf32(u32 f32_bits) {
  u32 rounded;
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(rounded) : "f"(__uint_as_float(f32_bits)));
  return rounded;
}

#define ISOTACH_MMA(shape, type)                                                      \
  asm volatile("mma.sync.aligned." shape ".row.col.f32." type "." type                \
               ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])           \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

/// sums += A B, for f16, bf16 or tf32.
template <class T>
__device__ inline void multiply_add(f32 (&sums)[4], const u32 (&a)[4], const u32 (&b)[2]) {
  if constexpr (is_same<T, f16>) {
    ISOTACH_MMA("m16n8k16", "f16");
  } else if constexpr (is_same<T, bf16>) {
    ISOTACH_MMA("m16n8k16", "bf16");
  } else {
    ISOTACH_MMA("m16n8k8", "tf32");
  }
}

#undef ISOTACH_MMA

/// For f64 the depth is 4, with half the registers. Before sm_90 that takes two instructions.
template <class T>
__device__ inline void multiply_add(f64 (&sums)[4], const f64 (&a)[2], const f64 (&b)[1]) {
#if __CUDA_ARCH__ >= 900
  asm volatile(
      "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 "
      "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
      : "d"(a[0]), "d"(a[1]), "d"(b[0]));
#else
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+d"(sums[2 * i]), "+d"(sums[2 * i + 1])
                 : "d"(a[i]), "d"(b[0]));
  }
#endif
}
