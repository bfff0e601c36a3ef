#pragma once

#include "kernels/vec/workloads.hpp"

namespace isotach::kernels::vec {

#ifndef __CUDACC__
struct alignas(16) float4 {  // NOLINT(readability-identifier-naming): as CUDA has it
  float x, y, z, w;
};
#endif

/// The baseline: CUDA's own type, with each operation written out by hand.
struct WithFloat4 {
  using Vec4 = float4;

  struct Mat4 {
    float4 x, y, z, w;  ///< Columns.
  };

  /// CUDA's float2 would pad it to 40 bytes, so it is two whole vectors.
  struct Vertex {
    float4 position_u;
    float4 v_normal;
  };

  static ISOTACH_VEC_WORK float dot(const Vec4& p, const Vec4& q) {
    return p.x * q.x + p.y * q.y + p.z * q.z + p.w * q.w;
  }

  static ISOTACH_VEC_WORK Vec4 cross(const Vec4& p, const Vec4& q) {
    return {p.y * q.z - p.z * q.y, p.z * q.x - p.x * q.z, p.x * q.y - p.y * q.x, 0};
  }

  static ISOTACH_VEC_WORK Vec4 transform(const Mat4& m, const Vec4& p) {
    return {m.x.x * p.x + m.y.x * p.y + m.z.x * p.z + m.w.x * p.w,
            m.x.y * p.x + m.y.y * p.y + m.z.y * p.z + m.w.y * p.w,
            m.x.z * p.x + m.y.z * p.y + m.z.z * p.z + m.w.z * p.w,
            m.x.w * p.x + m.y.w * p.y + m.z.w * p.z + m.w.w * p.w};
  }

  static ISOTACH_VEC_WORK Vertex shade(const Mat4& m, const Vertex& vertex) {
    const float4 first = vertex.position_u;
    const float4 second = vertex.v_normal;
    const Vec4 position = transform(m, {first.x, first.y, first.z, 1});
    const Vec4 normal = cross({second.y, second.z, second.w, 0}, first);
    return {{position.x, position.y, position.z, first.w * 0.5F},
            {second.x * 0.5F, normal.x, normal.y, normal.z}};
  }

  static ISOTACH_VEC_WORK Vertex gather(const float* planes, unsigned n, unsigned i) {
    const auto at = [&](unsigned plane) { return planes[plane * n + i]; };
    return {{at(0), at(1), at(2), at(3)}, {at(4), at(5), at(6), at(7)}};
  }

  static ISOTACH_VEC_WORK void scatter(const Vertex& vertex, float* planes, unsigned n,
                                       unsigned i) {
    const auto put = [&](unsigned first, const float4& part) {
      planes[first * n + i] = part.x;
      planes[(first + 1) * n + i] = part.y;
      planes[(first + 2) * n + i] = part.z;
      planes[(first + 3) * n + i] = part.w;
    };
    put(0, vertex.position_u);
    put(4, vertex.v_normal);
  }
};

}  // namespace isotach::kernels::vec
