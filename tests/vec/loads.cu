// Each way to read a vec4 from memory. All 24 of them must be one wide load.

#include <isotach/vec.hpp>

using namespace isotach;

struct Particle {
  vec4 position;
  vec4 velocity;
};

__device__ float by_reference(const vec4& v) { return v.x * 2 + v.y * v.z + v.w; }

__device__ float by_value(vec4 v) { return v.x > 0 ? v.y : v.z > 1 ? v.w * 3 : 0; }

extern "C" __global__ void loads(const vec4* in, const mat4* matrices, AosView<const vec4> view,
                                 const Particle* particles, vec4* out) {
  const unsigned i = threadIdx.x;
  const vec4* v = in + 16 * i;
  vec4 sum = matrices[i] * v[0] + v[1] * inverse(matrices[i + 1]);
  sum += by_reference(v[2]) + by_value(v[3]) + (v[4][0] + v[4][1] * v[4][2] + v[4][3]);
  sum += mix(v[5], -v[6], 0.5F) + normalize(v[7]) + vec4(packed_vec4(v[8]));
  const float4 theirs = v[9];
  sum += vec4(theirs) + view.load(i) + aos_view(particles, &Particle::velocity).load(i);
#pragma unroll
  for (int j = 10; j < 14; ++j) {
    sum.w += dot(sum, v[j]);
    if (sum.w > 1e9F) break;
  }
  out[i] = sum;
}
