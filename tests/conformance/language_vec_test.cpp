// vec.hpp in the kernel language, against the same templates on the host.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include <isotach/kernel.hpp>
#include <isotach/lang/macros.hpp>
#include <isotach/lang/vec.hpp>

#include "conformance/every_device.hpp"
#include "support/errors.hpp"
#include "support/skips.hpp"
#include "vec/formulas.hpp"

namespace isotach::test {
namespace {

using namespace lang;
using testing::HasSubstr;

template <class T>
struct TracedTypes {
  using Number = T;
  template <int N, class U = T>
  using Vec = Val<BasicVec<U, N>>;
  template <int N>
  using Mat = Val<BasicMat<T, N>>;
};

template <class To, class From>
std::vector<To> bytes_as(const std::vector<From>& from) {
  std::vector<To> to(from.size() * sizeof(From) / sizeof(To));
  std::memcpy(static_cast<void*>(to.data()), from.data(), to.size() * sizeof(To));
  return to;
}

/// Enough samples to fill `sample_count` of X.
template <class X>
std::vector<X> samples_of() {
  std::vector<f32> reals;
  for (u32 i = 0; i < sample_count * sizeof(X) / sizeof(f32); ++i) reals.push_back(sample(i));
  return bytes_as<X>(reals);
}

class LanguageVec : public DeviceTest {
 protected:
  template <Number T = f32, class X>
  Array<T> upload(const std::vector<X>& values) const {
    const std::vector<T> scalars = bytes_as<T>(values);
    return device().upload<T>(scalars, {scalars.size()});
  }

  /// `formulas(types, a, b, put)` must give on the device what it gives on the host.
  template <Real T>
  void expect_the_hosts_results(const auto& formulas) const {
    using V4 = BasicVec<T, 4>;
    std::vector<V4> operands;
    for (u32 i = 0; i < 2 * sample_count; ++i) operands.emplace_back(sample_vector(i));
    std::vector<std::string> names;
    std::vector<V4> expected;
    for (std::size_t i = 0; i < operands.size(); i += 2) {
      formulas(OurTypes<T>{}, operands[i], operands[i + 1], [&](const char* name, const V4& value) {
        names.emplace_back(name);
        expected.push_back(value);
      });
    }

    const Kernel kernel("formulas", {"operands", "results"}, [&](In<V4> in, Out<V4> out) {
      group_size(sample_count);
      LET(i) = thread_x();
      LET(a) = in[2 * i];
      LET(b) = in[2 * i + 1];
      int next = 0;
      formulas(TracedTypes<T>{}, a, b, [&](const char*, const Val<V4>& value) {
        out[i * (expected.size() / sample_count) + next++] = value;
      });
    });
    const Array<T> results = device().template zeros<T>({4 * expected.size()});
    kernel.launch(device(), {1}, upload<T>(operands), results);

    const std::vector<V4> actual = bytes_as<V4>(results.to_host());
    const T tolerance = sizeof(T) == 4 ? T(1e-4) : T(1e-12);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      for (int lane = 0; lane < 4; ++lane) {
        const T wanted = expected[i][lane];
        ASSERT_NEAR(actual[i][lane], wanted, tolerance * (1 + std::abs(wanted))) << names[i];
      }
    }
  }

  /// An array of X must arrive, and come back, as the host lays it out.
  template <class X>
  void expect_the_hosts_layout() const {
    const Kernel kernel("twice", {"a", "b", "c"}, [](In<X> a, InOut<X> b, Out<X> c) {
      group_size(sample_count);
      LET(i) = thread_x();
      c[i] = a[sample_count - 1 - i];
      b[i] += a[i];
    });
    std::vector<X> values = samples_of<X>();
    const Array<f32> b = upload(values);
    const Array<f32> c = device().template zeros<f32>({b.size()});
    kernel.launch(device(), {1}, upload(values), b, c);
    std::vector<f32> doubled = bytes_as<f32>(values);
    for (f32& real : doubled) real *= 2;
    EXPECT_EQ(b.to_host(), doubled);
    std::ranges::reverse(values);
    EXPECT_EQ(c.to_host(), bytes_as<f32>(values));
  }
};
RUN_ON_EVERY_GPU_API(LanguageVec);

TEST_P(LanguageVec, ComputesWhatTheHostDoes) {
  expect_the_hosts_results<f32>([]<class Types>(Types, auto a, auto b, const auto& put) {
    algebraic_formulas<Types>(a, b, put);
    float_formulas<Types>(a, b, put);
  });
}

TEST_P(LanguageVec, ComputesWithDoubles) {
  if (!target().features.f64) SKIP_FOR_WANT_OF_GPU("this device has no f64");
  expect_the_hosts_results<f64>([]<class Types>(Types, auto a, auto b, const auto& put) {
    using V4 = decltype(a);
    put("rounding", V4(roundEven(a) + 8 * trunc(b)));
    put("geometry", V4(refract(normalize(a), normalize(b), 0.1)));
    put("classes", V4(V4(isnan(a)) + V4(isinf(b))));
  });
}

TEST_P(LanguageVec, ArraysHaveTheHostsLayout) {
  expect_the_hosts_layout<vec3>();
  expect_the_hosts_layout<packed_vec2>();
  expect_the_hosts_layout<mat3>();
  expect_the_hosts_layout<mat4>();
}

/// One body for the host and the device, and for either layout.
void displace(const auto& i, const auto& position, const auto& uv, const auto& normal,
              const auto& out) {
  out.store(i, position.load(i) + normal.load(i) * uv.load(i).y);
}

TEST_P(LanguageVec, ViewsServeBothLayouts) {
  const std::vector<Vertex> vertices = samples_of<Vertex>();
  std::vector<Vertex> expected = vertices;
  std::vector<f32> positions(std::size_t{3} * sample_count);
  for (int i = 0; i < sample_count; ++i) {
    const Vertex* in = vertices.data();
    displace(i, aos_view(in, &Vertex::position), aos_view(in, &Vertex::uv),
             aos_view(in, &Vertex::normal), aos_view(expected.data(), &Vertex::normal));
    soa_view<3>(positions.data(), sample_count).store(i, in[i].position);
  }

  // The vertex is two wide loads here, and its members straddle them.
  const Kernel structs("structs", {"in", "out"}, [](In<f32x4> in, Out<f32> out) {
    group_size(sample_count);
    displace(thread_x(), aos_view(in, &Vertex::position), aos_view(in, &Vertex::uv),
             aos_view(in, &Vertex::normal), aos_view(out, &Vertex::normal));
  });
  const Array<f32> out = upload(vertices);
  structs.launch(device(), {1}, upload(vertices), out);
  EXPECT_EQ(out.to_host(), bytes_as<f32>(expected));

  const Kernel arrays("arrays", {"positions", "in", "x", "y", "z", "n"},
                      [](In<f32> runs, In<u32> in, Out<f32> x, Out<f32> y, Out<f32> z, Val<u32> n) {
                        group_size(sample_count);
                        displace(thread_x(), soa_view<3>(runs, n), aos_view<vec2>(in, 32, 12),
                                 aos_view(in, &Vertex::normal), soa_view(x, y, z));
                      });
  const auto zeros = [&] { return device().zeros<f32>({sample_count}); };
  const std::vector<Array<f32>> lanes{zeros(), zeros(), zeros()};
  arrays.launch(device(), {1}, upload(positions), upload<u32>(vertices), lanes[0], lanes[1],
                lanes[2], u32{sample_count});
  for (std::size_t lane = 0; lane < 3; ++lane) {
    std::vector<f32> wanted;
    for (const Vertex& vertex : expected) wanted.push_back(vertex.normal[lane]);
    EXPECT_EQ(lanes[lane].to_host(), wanted);
  }
}

TEST_P(LanguageVec, VariablesAndSharedArraysHoldVectors) {
  const Kernel kernel("variables", {"out"}, [](Out<vec4> out) {
    group_size(1);
    const Shared<f32x4> tile("tile", {1});
    VAR(v) = vec4(1, 2, 3, 4);
    VAR(m) = mat2(1);
    FOR (j, 0, 3) {
      v = Val<vec4>(v.w, v.x, v.y, v.z);  // every lane is read before any is written
      v.x += 10;
      m *= mat2(1, 0, 1, 1);
    }
    tile(0) = pack(v);
    barrier();
    out[0] = Val<vec4>(tile(0));
    LET(shear) = m;
    out[1] = Val<vec4>(shear[0], shear[1]);
    VAR(whole) = vec4(0);
    VAR(exponent) = ivec4(0);
    out[2] = modf(v * vec4(0.125F, -0.125F, 0, 1), whole);
    out[3] = whole;
    out[4] = frexp(whole, exponent);
    out[5] = Val<vec4>(exponent);
    out[6] = Val<vec4>(clamp(v.x, 0, 5), mix(1.0F, 2.0F, v.x > 0), mix(v.x, v.y, 0.5F), 0);
  });
  const Array<f32> out = device().zeros<f32>({28});
  kernel.launch(device(), {1}, out);
  const std::vector<vec4> expected{{12, 13, 14, 1}, {1, 0, 3, 1},        {0.5, -0.625, 0, 0},
                                   {1, -1, 0, 1},   {0.5, -0.5, 0, 0.5}, {1, 1, 0, 1},
                                   {5, 2, 12.5, 0}};
  EXPECT_EQ(out.to_host(), bytes_as<f32>(expected));
}

TEST(LanguageVecText, AColumnIsOneLoadAndNamesAreKept) {
  const Kernel kernel("transform", {"m", "v"}, [](In<mat4> m, InOut<vec4> v) {
    group_size(64);
    LET(moved) = m[0] * v[thread_x()];
    v[thread_x()] = moved;
  });
  const std::string text = kernel.source(Dialect::wgsl);
  EXPECT_THAT(text, HasSubstr("m: array<vec4<f32>>"));
  EXPECT_THAT(text, HasSubstr("v: array<vec4<f32>>"));
  EXPECT_THAT(text, HasSubstr("let moved_w"));
}

TEST(LanguageVecText, AViewMustFitItsBuffer) {
  const auto trace = [](auto body) { return Kernel("bad", {"buffer"}, body); };
  EXPECT_TRUE(fails_with([&] { trace([](In<f32x4> in) { aos_view<vec3>(in); }); },
                         ErrorKind::compile, {"stride of 12 bytes"}));
  EXPECT_TRUE(fails_with(
      [&] { trace([](Out<f32x4> out) { aos_view(out, &Vertex::uv).store(0, vec2(1)); }); },
      ErrorKind::compile, {"only some lanes"}));
}

}  // namespace
}  // namespace isotach::test
