#version 450
// matmul.cu in GLSL, for comparing with matmul.wgsl where there is no CUDA.

const uint BM = 128, BN = 128, BK = 16;  // a group's tile of C, and its step along k
const uint TM = 8, TN = 8;               // a thread's tile of C
const uint THREADS = BM * BN / (TM * TN);

layout(local_size_x = THREADS) in;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) writeonly buffer C { float c[]; };
layout(push_constant) uniform Size { uint n; };

shared float a_tile[BM * BK];
shared float b_tile[BK * BN];

void main() {
  float sums[TM * TN];
  float a_part[TM];
  float b_part[TN];
  for (uint i = 0; i < TM * TN; i++) sums[i] = 0;

  const uint t = gl_LocalInvocationID.x;
  const uint row0 = gl_WorkGroupID.y * BM;
  const uint col0 = gl_WorkGroupID.x * BN;
  const uint row = t / (BN / TN) * TM;
  const uint col = t % (BN / TN) * TN;

  for (uint k0 = 0; k0 < n; k0 += BK) {
    for (uint i = 0; i < BM * BK / THREADS; i++) {
      const uint e = t + i * THREADS;
      a_tile[e] = a[(row0 + e / BK) * n + k0 + e % BK];
    }
    for (uint i = 0; i < BK * BN / THREADS; i++) {
      const uint e = t + i * THREADS;
      b_tile[e] = b[(k0 + e / BN) * n + col0 + e % BN];
    }
    barrier();
    for (uint k = 0; k < BK; k++) {
      for (uint i = 0; i < TM; i++) a_part[i] = a_tile[(row + i) * BK + k];
      for (uint j = 0; j < TN; j++) b_part[j] = b_tile[k * BN + col + j];
      for (uint i = 0; i < TM; i++) {
        for (uint j = 0; j < TN; j++) sums[i * TN + j] += a_part[i] * b_part[j];
      }
    }
    barrier();
  }

  for (uint i = 0; i < TM; i++) {
    for (uint j = 0; j < TN; j++) c[(row0 + row + i) * n + col0 + col + j] = sums[i * TN + j];
  }
}
