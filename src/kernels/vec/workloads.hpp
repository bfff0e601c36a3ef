#pragma once

// The work of `bench vec`, written once over a vector library. It is compiled ahead for the CPU,
// and at run time for CUDA, where there may be no standard header.

#ifdef __CUDACC__
#define ISOTACH_VEC_WORK __device__ __forceinline__
#else
#define ISOTACH_VEC_WORK inline
#endif

namespace isotach::kernels::vec {

enum class Work : unsigned char { transform, dot, cross, loop, early_exit, vertex_aos, vertex_soa };

/// A loop visits this many vectors, this far apart. They overlap the neighbours', and so are
/// cached.
constexpr unsigned loop_steps = 63;
constexpr unsigned loop_stride = 33;
/// The early exit is taken after a vector whose w is above this, as one in 2,000 is.
constexpr float exit_above = 0.999F;

template <class T, bool by_reference>
struct Passed {
  using Type = const T;
};

template <class T>
struct Passed<T, true> {
  using Type = const T&;
};

/// Element `i` of `n`. `b` holds a second array of vectors, or else a matrix.
template <class Library, Work work, bool by_reference>
ISOTACH_VEC_WORK void do_element(const float* __restrict__ a, const float* __restrict__ b,
                                 float* __restrict__ out, unsigned n, unsigned i) {
  using Vec4 = typename Library::Vec4;
  using Mat4 = typename Library::Mat4;
  using Vertex = typename Library::Vertex;
  using TakenVec4 = typename Passed<Vec4, by_reference>::Type;
  using TakenMat4 = typename Passed<Mat4, by_reference>::Type;
  using TakenVertex = typename Passed<Vertex, by_reference>::Type;
  const auto* vectors = reinterpret_cast<const Vec4*>(a);

  if constexpr (work == Work::dot || work == Work::cross) {
    TakenVec4 p = vectors[i];
    TakenVec4 q = reinterpret_cast<const Vec4*>(b)[i];
    if constexpr (work == Work::dot) out[i] = Library::dot(p, q);
    if constexpr (work == Work::cross) reinterpret_cast<Vec4*>(out)[i] = Library::cross(p, q);
  } else if constexpr (work == Work::loop || work == Work::early_exit) {
    TakenVec4 p = vectors[i];
    float sum = 0;
    for (unsigned step = 1; step <= loop_steps; ++step) {
      TakenVec4 q = vectors[i + step * loop_stride];
      sum += Library::dot(p, q);
      if (work == Work::early_exit && q.w > exit_above) break;
    }
    out[i] = sum;
  } else {
    TakenMat4 m = *reinterpret_cast<const Mat4*>(b);
    if constexpr (work == Work::transform) {
      TakenVec4 p = vectors[i];
      reinterpret_cast<Vec4*>(out)[i] = Library::transform(m, p);
    } else if constexpr (work == Work::vertex_aos) {
      TakenVertex vertex = reinterpret_cast<const Vertex*>(a)[i];
      reinterpret_cast<Vertex*>(out)[i] = Library::shade(m, vertex);
    } else {
      TakenVertex vertex = Library::gather(a, n, i);
      Library::scatter(Library::shade(m, vertex), out, n, i);
    }
  }
}

}  // namespace isotach::kernels::vec
