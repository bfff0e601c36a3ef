#pragma once

#include <cassert>
#include <cmath>
#include <limits>

// GLM has aligned types only beside its SIMD code, which CUDA lacks. So on CUDA they are switched
// on as for Microsoft's compiler, and given the arithmetic of its packed types.
#if defined(ISOTACH_WITH_ALIGNED_GLM) && defined(__CUDACC__)
#define GLM_FORCE_ALIGNED_GENTYPES
#define _MSC_EXTENSIONS
#include <glm/detail/setup.hpp>
#undef _MSC_EXTENSIONS
#include <glm/glm.hpp>

namespace glm::detail {
template <length_t n, qualifier q>
struct compute_vec_add<n, float, q, true> : compute_vec_add<n, float, q, false> {};
template <length_t n, qualifier q>
struct compute_vec_mul<n, float, q, true> : compute_vec_mul<n, float, q, false> {};
}  // namespace glm::detail
#elif defined(ISOTACH_WITH_ALIGNED_GLM)
#define GLM_FORCE_INTRINSICS
#endif
#include <glm/glm.hpp>

#include "kernels/vec/workloads.hpp"

namespace isotach::kernels::vec {

template <glm::qualifier alignment>
struct WithGlmOf {
  using Vec4 = glm::vec<4, float, alignment>;
  using Mat4 = glm::mat<4, 4, float, alignment>;

  /// Of packed members even among the aligned types, whose vec3 has 16 bytes.
  struct alignas(16) Vertex {
    glm::vec3 position;
    glm::vec2 uv;
    glm::vec3 normal;
  };

  static ISOTACH_VEC_WORK float dot(const Vec4& p, const Vec4& q) { return glm::dot(p, q); }

  static ISOTACH_VEC_WORK Vec4 cross(const Vec4& p, const Vec4& q) {
    return Vec4(glm::cross(glm::vec3(p), glm::vec3(q)), 0);
  }

  static ISOTACH_VEC_WORK Vec4 transform(const Mat4& m, const Vec4& p) { return m * p; }

  static ISOTACH_VEC_WORK Vertex shade(const Mat4& m, const Vertex& source) {
    const Vertex vertex = source;
    return {glm::vec3(m * Vec4(vertex.position, 1)), vertex.uv * 0.5F,
            glm::cross(vertex.normal, vertex.position)};
  }

  static ISOTACH_VEC_WORK Vertex gather(const float* planes, unsigned n, unsigned i) {
    const auto at = [&](unsigned plane) { return planes[plane * n + i]; };
    return {{at(0), at(1), at(2)}, {at(3), at(4)}, {at(5), at(6), at(7)}};
  }

  static ISOTACH_VEC_WORK void scatter(const Vertex& vertex, float* planes, unsigned n,
                                       unsigned i) {
    const auto put = [&](unsigned first, const auto& part) {
      for (int lane = 0; lane < part.length(); ++lane) planes[first++ * n + i] = part[lane];
    };
    put(0, vertex.position);
    put(3, vertex.uv);
    put(5, vertex.normal);
  }
};

using WithGlm = WithGlmOf<glm::packed_highp>;
#ifdef ISOTACH_WITH_ALIGNED_GLM
using WithAlignedGlm = WithGlmOf<glm::aligned_highp>;
#endif

}  // namespace isotach::kernels::vec
