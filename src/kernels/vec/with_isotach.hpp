#pragma once

#include <isotach/vec.hpp>

#include "kernels/vec/workloads.hpp"

namespace isotach::kernels::vec {

struct WithIsotach {
  using Vec4 = vec4;
  using Mat4 = mat4;

  struct alignas(16) Vertex {
    vec3 position;
    packed_vec2 uv;
    vec3 normal;
  };

  static ISOTACH_VEC_WORK float dot(const vec4& p, const vec4& q) { return isotach::dot(p, q); }

  static ISOTACH_VEC_WORK vec4 cross(const vec4& p, const vec4& q) {
    return {isotach::cross(vec3(p), vec3(q)), 0};
  }

  static ISOTACH_VEC_WORK vec4 transform(const mat4& m, const vec4& p) { return m * p; }

  static ISOTACH_VEC_WORK Vertex shade(const mat4& m, const Vertex& source) {
    const Vertex vertex = source;  // whole, as float4's is: see docs/vec.md
    return {vec3(m * vec4(vertex.position, 1)), vertex.uv * 0.5F,
            isotach::cross(vertex.normal, vertex.position)};
  }

  static ISOTACH_VEC_WORK Vertex gather(const float* planes, unsigned n, unsigned i) {
    return {soa_view<3>(planes, n).load(i), soa_view<2>(&planes[3ULL * n], n).load(i),
            soa_view<3>(&planes[5ULL * n], n).load(i)};
  }

  static ISOTACH_VEC_WORK void scatter(const Vertex& vertex, float* planes, unsigned n,
                                       unsigned i) {
    soa_view<3>(planes, n).store(i, vertex.position);
    soa_view<2>(&planes[3ULL * n], n).store(i, vertex.uv);
    soa_view<3>(&planes[5ULL * n], n).store(i, vertex.normal);
  }
};

}  // namespace isotach::kernels::vec
