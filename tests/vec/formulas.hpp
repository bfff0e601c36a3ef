#pragma once

// Every operation of vec.hpp in one source, for each compiler, the kernel language and GLM.
//
// `Types` has the vector and matrix types, and `put(name, value)` takes each result as four reals.
// No function here is ill-conditioned where `sample` puts its operands.

#include <isotach/vec.hpp>

namespace isotach::test {

template <class T>
struct OurTypes {
  using Number = T;
  template <int N, class U = T>
  using Vec = BasicVec<U, N>;
  template <int N>
  using Mat = BasicMat<T, N>;
};

inline constexpr int sample_count = 32;

/// An odd multiple of 1/8 between -4 and 4, or now and then a half, for `round` to differ on.
ISOTACH_VEC_FN float sample(unsigned index) {
  const unsigned hash = (index * index * 2654435761U + index * 40503U) >> 20U;
  const float eighths = static_cast<float>(hash % 32 * 2) - 31;
  return index % 8 == 3 ? static_cast<float>(hash % 8) - 3.5F : eighths / 8;
}

// Unqualified, so that the operands' types choose whose functions these are.
#define PUT(...) put(#__VA_ARGS__, V4(__VA_ARGS__))

template <class Types, class V4, class Put>
ISOTACH_HOST_DEVICE void common_formulas(const V4& a, const V4& b, const Put& put) {
  using T = typename Types::Number;
  using Ints = typename Types::template Vec<4, int>;
  PUT(-a + b * a - a / b);
  PUT(T{2} * a - (T{1} - b) / T{4});
  PUT(abs(a) * sign(b - abs(b) * sign(a)));
  PUT(floor(a));
  PUT(ceil(a));
  PUT(trunc(a));
  PUT(round(a));
  PUT(roundEven(a));
  PUT(fract(a));
  PUT(mod(a, T{2}) + mod(a, V4(-1, 4, -2, 0.5F)));
  PUT(min(a, b) + max(a, T{1}) * max(a, b));
  PUT(clamp(a, T{-1}, T{2}) + clamp(a, -abs(b), abs(b)));
  PUT(mix(a, b, T{0.25F}) + mix(a, b, fract(b)));
  PUT(mix(a, b, lessThan(abs(a), b)));
  PUT(step(a, b) + T{2} * step(T{0.5F}, a));
  PUT(smoothstep(T{-2}, T{3}, a));
  PUT(fma(a, b, a));
  PUT(radians(a) + degrees(b));
  PUT(sqrt(abs(a)) + inversesqrt(abs(b)));
  PUT(V4(lessThanEqual(a, b)) + T{2} * V4(greaterThan(a, b)) + T{4} * V4(greaterThanEqual(a, b)));
  PUT(V4(equal(floor(a), floor(b))) + T{2} * V4(notEqual(a, b)));
  PUT(any(greaterThan(a, V4(3))), all(lessThan(a, V4(3))), a == a + b - b, a != b);
  PUT(((Ints(abs(a) * T{8}) % 7 << 3) | (Ints(b) & 3)) ^ (~Ints(a) >> 1));
  PUT(clamp(abs(Ints(a)) * sign(Ints(b)), -1, 2));
}

template <class Types, class V4, class Put>
ISOTACH_HOST_DEVICE void geometric_formulas(const V4& a, const V4& b, const Put& put) {
  using T = typename Types::Number;
  using V2 = typename Types::template Vec<2>;
  using V3 = typename Types::template Vec<3>;
  PUT(dot(a, b), dot(V3(a), V3(b)), length(V2(a)), distance(a, b));
  PUT(cross(V3(a), V3(b)), length(a));
  PUT(V2(b), normalize(V2(a)));
  PUT(faceforward(a, b, V4(1, -2, 3, 1)));
  PUT(reflect(a, normalize(b)));
  PUT(refract(normalize(a), normalize(b), T{0.75F}));
}

template <int N, class Types, class V4, class Put>
ISOTACH_HOST_DEVICE void matrix_formulas(const V4& a, const V4& b, const Put& put) {
  using T = typename Types::Number;
  using V = typename Types::template Vec<N>;
  using M = typename Types::template Mat<N>;
  using M4 = typename Types::template Mat<4>;
  const M m = M(M4(a, b, fract(a * b), b - a)) + M(T{16});
  const M n = outerProduct(V(a), V(b));
  const auto weighed = [](const M& matrix) { return M4(matrix) * V4(1, -2, 3, 5); };
  PUT(weighed(m * n));
  PUT(weighed(transpose(m) - matrixCompMult(m, n) / T{2}));
  PUT(weighed(inverse(m) * T{16}));
  PUT(determinant(m), dot(m * V(a), V(b)), dot(V(a) * m, V(b)), m == n);
}

/// What the kernel language has for every real.
template <class Types, class V4, class Put>
ISOTACH_HOST_DEVICE void algebraic_formulas(const V4& a, const V4& b, const Put& put) {
  common_formulas<Types>(a, b, put);
  geometric_formulas<Types>(a, b, put);
  matrix_formulas<2, Types>(a, b, put);
  matrix_formulas<3, Types>(a, b, put);
  matrix_formulas<4, Types>(a, b, put);
}

/// What it has for f32.
template <class Types, class V4, class Put>
ISOTACH_HOST_DEVICE void float_formulas(const V4& a, const V4& b, const Put& put) {
  using Ints = typename Types::template Vec<4, int>;
  PUT(exp(a) + exp2(b));
  PUT(log(abs(a)) + log2(abs(b)));
  PUT(pow(abs(a), b));
  PUT(ldexp(a, Ints(b)));
  PUT(intBitsToFloat(floatBitsToInt(a) + (1 << 23)));
  PUT(uintBitsToFloat(floatBitsToUint(a) ^ 0x80000000U));
  const V4 unusual = uintBitsToFloat((floatBitsToUint(a) & 0x80100000U) | 0x7F800000U);
  PUT(V4(isnan(unusual)) + 2.0F * V4(isinf(unusual)) + 4.0F * V4(isnan(a)) + 8.0F * V4(isinf(a)));
}

/// What it lacks, or spells with variables.
template <class Types, class V4, class Put>
ISOTACH_HOST_DEVICE void cpp_formulas(const V4& a, const V4& b, const Put& put) {
  using T = typename Types::Number;
  PUT(sin(a) + T{2} * cos(b) + tan(a / T{4}));
  PUT(asin(a / T{4}) + T{2} * acos(b / T{4}));
  PUT(atan(a) + T{2} * atan(a, b));
  PUT(sinh(a) + T{2} * cosh(b) + tanh(a));
  PUT(asinh(a) + T{2} * acosh(abs(b) + T{1}) + atanh(a / T{4}));
  V4 whole(0);
  PUT(modf(a, whole));
  PUT(whole);
  typename Types::template Vec<4, int> exponent(0);
  PUT(frexp(a, exponent));
  PUT(exponent);
}

#undef PUT

template <class Types, class V4, class Put>
ISOTACH_HOST_DEVICE void every_formula(const V4& a, const V4& b, const Put& put) {
  algebraic_formulas<Types>(a, b, put);
  cpp_formulas<Types>(a, b, put);
  if constexpr (sizeof(typename Types::Number) == 4) float_formulas<Types>(a, b, put);
}

/// The `index`-th operand. Sample i has the operands 2 i and 2 i + 1.
ISOTACH_VEC_FN vec4 sample_vector(unsigned index) {
  return {sample(4 * index), sample(4 * index + 1), sample(4 * index + 2), sample(4 * index + 3)};
}

struct Vertex {
  vec3 position;
  packed_vec2 uv;
  vec3 normal;
};
static_assert(sizeof(Vertex) == 32);

}  // namespace isotach::test
