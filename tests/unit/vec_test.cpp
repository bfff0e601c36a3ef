// vec.hpp on the host: against GLM, and at the edges of GLSL's definitions.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <limits>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include <isotach/stream.hpp>
#include <isotach/vec.hpp>

#include "support/skips.hpp"
#include "vec/formulas.hpp"

#if __has_include(<glm/glm.hpp>)
#include <glm/glm.hpp>
#endif

namespace isotach::test {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

template <class... Ts>
constexpr bool are_plain_data =
    ((std::is_trivially_copyable_v<Ts> && std::is_standard_layout_v<Ts> &&
      std::is_trivially_default_constructible_v<Ts>) &&
     ...);
static_assert(are_plain_data<vec2, vec3, vec4, ivec3, uvec4, dvec4, bvec2, packed_vec4, mat3, dmat4,
                             AosView<const vec3>, SoaView<float, 3>>);
static_assert(offsetof(Vertex, uv) == 12 && offsetof(Vertex, normal) == 20);
static_assert(offsetof(vec4, w) == 12);

// Constructors and arithmetic are constant expressions.
static_assert(vec4{} == vec4(0, 0, 0, 0));
static_assert(vec4(1, vec2(2, 3), 4.0) == vec4(ivec3(1, 2, 3), 4));
static_assert(ivec2(vec4(1.9, -1.9, 3, 4)) == ivec2(1, -1));
static_assert(bvec3(vec3(0, 0.5, -2)) == bvec3(false, true, true));
static_assert(mat3(mat2(1, 2, 3, 4)) == mat3(1, 2, 0, 3, 4, 0, 0, 0, 1));
static_assert(mat2(1, 2, 3, 4)[1] == vec2(3, 4));
static_assert(mat2(1, 2, 3, 4) * vec2(1, 10) == vec2(31, 42));
static_assert(vec2(1, 10) * mat2(1, 2, 3, 4) == vec2(21, 43));
static_assert(inverse(mat2(1, 2, 3, 4)) == mat2(-2, 1, 1.5, -0.5));
static_assert(transpose(outerProduct(vec3(1, 2, 3), vec2(1, 10))) ==
              BasicMat<float, 3, 2>(1, 10, 2, 20, 3, 30));
static_assert(cross(vec3(1, 0, 0), vec3(0, 1, 0)) == vec3(0, 0, 1));
static_assert(-uvec2(1, 0) == uvec2(0xFFFFFFFF, 0));
static_assert((!bvec2(true, false)) == bvec2(false, true));

// Packed vectors mix with aligned ones. Scalars take the vector's type, and nothing else converts.
template <class A, class B>
concept Adds = requires(A a, B b) { a + b; };
static_assert(std::is_same_v<decltype(packed_vec2() * 0.5), vec2>);
static_assert(dot(packed_vec2(1, 2), vec2(3, 4)) == 11);
static_assert(!Adds<vec2, vec3> && !Adds<vec2, dvec2> && !Adds<vec2, ivec2> &&
              !Adds<ivec2, float> && !Adds<bvec2, bvec2>);
static_assert(!std::is_convertible_v<float, vec2> && !std::is_convertible_v<vec4, vec3> &&
              !std::is_convertible_v<dvec2, vec2> && !std::is_constructible_v<vec4, vec3> &&
              !std::is_constructible_v<vec4, vec3, vec2>);

struct Point {
  float x, y, z;
};
struct LabelledPoint {
  float x, y, z;
  int label;
};
static_assert(std::is_convertible_v<Point, vec3> && std::is_convertible_v<vec3, Point>);
static_assert(!std::is_convertible_v<vec3, LabelledPoint> && !std::is_convertible_v<Point, vec2> &&
              !std::is_convertible_v<Point, dvec3>);

// STREAM's dot is still found.
static_assert(requires(const Array<f32>& x) { dot(x, x); });

TEST(Vec, MinAndMaxWorkLaneByLane) {
  EXPECT_EQ(max(vec2(1e-4F, 1e-4F), vec2(1e-5F, 1e3F)), vec2(1e-4F, 1e3F));
  EXPECT_EQ(min(vec2(1e-4F, 1e-4F), vec2(1e-5F, 1e3F)), vec2(1e-5F, 1e-4F));
  EXPECT_EQ(max(vec2(not_a_number, 1), vec2(2, not_a_number)), vec2(2, 1));
  EXPECT_EQ(min(vec2(not_a_number, 1), vec2(2, not_a_number)), vec2(2, 1));
}

TEST(Vec, RoundsAsGlslSays) {
  EXPECT_EQ(roundEven(vec4(0.5, 1.5, 2.5, -3.5)), vec4(0, 2, 2, -4));
  EXPECT_EQ(round(vec4(0.49999997F, 2.5, -2.5, 8388609)), vec4(0, 3, -3, 8388609));
  EXPECT_EQ(fract(vec2(-0.25, 3)), vec2(0.75, 0));
  EXPECT_EQ(mod(vec4(-1, 1, 5.5, -5.5), vec4(3, -3, 2, -2)), vec4(2, -2, 1.5, -1.5));
  EXPECT_EQ(sign(vec3(-0.0F, 1e-30F, -infinity)), vec3(0, 1, -1));
}

TEST(Vec, SplitsReals) {
  vec3 v(-2.75, 1.5, infinity);
  EXPECT_EQ(modf(v, v), vec3(-0.75, 0.5, 0));
  EXPECT_EQ(v, vec3(-2, 1, infinity));
  ivec3 exponent{};
  EXPECT_EQ(frexp(vec3(0, -8, 0x1p-140F), exponent), vec3(0, -0.5, 0.5));
  EXPECT_EQ(exponent, ivec3(0, 4, -139));
  EXPECT_EQ(ldexp(vec3(0, -0.5, 0.5), exponent), vec3(0, -8, 0x1p-140F));
  EXPECT_EQ(floatBitsToUint(-0.0F), 0x80000000U);
  EXPECT_EQ(isnan(dvec3(not_a_number, infinity, 1e308)), bvec3(true, false, false));
  EXPECT_EQ(isinf(dvec3(not_a_number, -infinity, 1e308)), bvec3(false, true, false));
}

TEST(Vec, KeepsTheEdgesOfItsDefinitions) {
  EXPECT_EQ(step(1, vec3(0.5, 1, 2)), vec3(0, 1, 1));
  EXPECT_EQ(smoothstep(1, 3, vec4(0, 1, 2, 4)), vec4(0, 0, 0.5, 1));
  EXPECT_EQ(mix(vec2(1e20F), vec2(1), vec2(0, 1)), vec2(1e20F, 1));
  EXPECT_EQ(mix(vec2(1, not_a_number), vec2(infinity, 2), bvec2(false, true)), vec2(1, 2));
  EXPECT_EQ(mix(packed_ivec2(1), ivec2(2), bvec2(true, false)), ivec2(2, 1));
  EXPECT_EQ(fma(vec2(1 + 0x1p-23F), vec2(1 - 0x1p-23F), vec2(-1)), vec2(-0x1p-46F));
  EXPECT_EQ(faceforward(vec2(0, 1), vec2(1, 0), vec2(0, 1)), vec2(0, -1));
  EXPECT_EQ(refract(vec2(0.8, -0.6), vec2(0, 1), 1.5), vec2(0));
  EXPECT_EQ(length(-3e30F), 3e30F);
  EXPECT_EQ(mix(1.0F, 2.0F, true), 2);
}

TEST(Vec, AssignsInPlace) {
  packed_vec2 v(1, 2);
  v *= v.x + 1;
  v /= v.x;  // a lane of the target itself
  v *= mat2(0, 1, 1, 0);
  v[std::size_t{1}] += 4;
  EXPECT_EQ(v++, vec2(2, 5));
  EXPECT_EQ(--v, vec2(2, 5));
  mat2 m(1, 2, 3, 4);
  m *= m;
  m -= 1;
  EXPECT_EQ(m, mat2(6, 9, 14, 21));
}

TEST(Vec, ViewsTouchOnlyTheirOwnMember) {
  std::array<Vertex, 2> vertices{};
  aos_view(vertices.data(), &Vertex::uv).store(1, vec2(1, 2));
  EXPECT_EQ(vertices[1].uv, vec2(1, 2));
  EXPECT_EQ(vertices[0].uv + vec2(vertices[1].position.z, vertices[1].normal.x), vec2(0));
  EXPECT_EQ(aos_view(std::as_const(vertices).data(), &Vertex::uv).load(1U), vec2(1, 2));

  std::array<float, 6> lanes{};
  soa_view<3>(lanes.data(), 2).store(1, vec3(1, 2, 3));
  EXPECT_EQ(lanes, (std::array<float, 6>{0, 1, 0, 2, 0, 3}));
  EXPECT_EQ(soa_view(&lanes[4], lanes.data()).load(1), vec2(3, 1));
}

#if __has_include(<glm/glm.hpp>)

struct GlmTypes {
  using Number = float;
  template <int N, class U = float>
  using Vec = glm::vec<N, U>;
  template <int N>
  using Mat = glm::mat<N, N, float>;
};

TEST(Vec, AgreesWithGlm) {
  for (unsigned i = 0; i < sample_count; ++i) {
    const vec4 a = sample_vector(2 * i);
    const vec4 b = sample_vector(2 * i + 1);
    std::vector<vec4> theirs;
    every_formula<GlmTypes, glm::vec4>(a, b, [&](const char*, vec4 v) { theirs.push_back(v); });
    std::size_t next = 0;
    every_formula<OurTypes<float>>(a, b, [&](const char* name, vec4 ours) {
      const vec4 wanted = theirs.at(next++);
      EXPECT_TRUE(all(lessThan(abs(ours - wanted), 1e-5 * (1 + abs(wanted)))))
          << name << " of sample " << i;
    });
  }
}

TEST(Vec, ConvertsToAndFromGlm) {
  const glm::ivec3 vector = ivec3(1, 2, 3);
  EXPECT_EQ(vector, glm::ivec3(1, 2, 3));
  const glm::mat3 matrix = mat3(1, 2, 3, 4, 5, 6, 7, 8, 9);
  EXPECT_EQ(matrix[2][0], 7);
  const mat3 back = glm::transpose(matrix);
  EXPECT_EQ(back[2], vec3(3, 6, 9));
  EXPECT_EQ(static_cast<glm::dvec2>(dvec2(1, 2)), glm::dvec2(1, 2));
}

#else

TEST(Vec, AgreesWithGlm) { SKIP_FOR_WANT_OF_SOFTWARE("GLM"); }

#endif

}  // namespace
}  // namespace isotach::test

// Outside `isotach`, as a user's code is.
TEST(Vec, MakesNoCallAmbiguous) {
  using namespace std;
  using namespace isotach;
#if __has_include(<glm/glm.hpp>)
  using namespace glm;
#endif
  const isotach::vec2 a(3, -4);
  const isotach::vec2 b(1, 1);
  EXPECT_EQ(clamp(abs(a), min(a, b), max(a, b)), isotach::vec2(3, 1));
  EXPECT_EQ(mix(a, b, 0.5F), isotach::vec2(2, -1.5));
  EXPECT_EQ(length(a) + distance(a, a) + dot(a, b), 4);
  EXPECT_EQ(sqrt(4.0F) + abs(-1.0) + floor(1.5) + fract(1.5F) + sign(-2.0F) + pow(2.0, 3.0), 11.5);
}
