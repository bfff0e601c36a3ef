// Every formula as device code. It includes no standard header, so run-time compilers take it.

#include "formulas.hpp"

using namespace isotach;
using namespace isotach::test;

constexpr unsigned most_results = 128;

struct Put {
  dvec4*& next;

  template <class V>
  ISOTACH_HOST_DEVICE void operator()(const char*, const V& value) const {
    *next++ = dvec4(value);
  }
};

/// Writes sample i's results, in floats and in doubles. `Own3` and `Own4` are the platform's types.
template <class Own3, class Own4>
ISOTACH_HOST_DEVICE void evaluate(unsigned i, dvec4* results) {
  dvec4* next = results + i * most_results;
  const Put put{next};
  const vec4 a = sample_vector(2 * i);
  const vec4 b = sample_vector(2 * i + 1);
  every_formula<OurTypes<float>>(a, b, put);
  geometric_formulas<OurTypes<double>>(dvec4(a), dvec4(b), put);
  put("doubles", roundEven(dvec4(a)) + max(exp2(dvec4(b)), 1) + dvec4(isinf(dvec4(a))));

  const Own3 three = vec3(a);
  const Own4 four = b;
  put("conversions", vec4(vec3(three), 1) + vec4(four));
  put("GLM 1366", vec4(max(vec2(1e-4F, 1e-4F), vec2(1e-5F, 1e3F)) * 1e4F, min(a.x, b.x), 0));

  Vertex vertices[2] = {{vec3(a), vec2(b), vec3(b)}, {vec3(b), vec2(a), vec3(a)}};
  float lanes[4] = {};
  soa_view<2>(lanes, 2).store(1, aos_view(vertices, &Vertex::uv).load(i % 2));
  put("views", vec4(lanes[0], lanes[1], lanes[2], lanes[3]));
}

#if defined(__CUDACC__) || defined(__HIP__)
extern "C" __global__ void formulas(dvec4* results, unsigned first) {
  evaluate<float3, float4>(first + threadIdx.x, results);
}
#endif
