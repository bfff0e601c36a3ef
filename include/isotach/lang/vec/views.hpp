#pragma once

// Views of a kernel's buffers, with the `load` and `store` of vec.hpp's. They index scalars or
// whole 2- and 4-lane vectors, on which all dialects agree. So the layout is the host's, though
// GLSL and WGSL would stride a vec3 by 16 bytes and align a packed_vec2 to 8.

#include <concepts>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include <isotach/error.hpp>
#include <isotach/lang/vec/values.hpp>
#include <isotach/vec/views.hpp>

namespace isotach::vec_detail {

/// A scalar, vector or matrix of the host as a run of scalars.
template <class Member>
struct Flat {
  using Number = Member;
  static lang::Val<Member> component(const lang::Val<Member>& value, int) { return value; }
  static lang::Val<Member> assemble(const auto& component_at) { return component_at(0); }
};

template <class T, int N, Packing P>
struct Flat<BasicVec<T, N, P>> {
  using Number = T;
  static lang::Val<T> component(const TracedVec<T, N>& value, int k) { return value[k]; }
  static TracedVec<T, N> assemble(const auto& component_at) { return make_vector<N>(component_at); }
};

template <class T, int C, int R>
struct Flat<BasicMat<T, C, R>> {
  using Number = T;
  static lang::Val<T> component(const TracedMat<T, C, R>& m, int k) { return m[k / R][k % R]; }
  static TracedMat<T, C, R> assemble(const auto& component_at) {
    return make_matrix<C>(
        [&](int j) { return make_vector<R>([&](int i) { return component_at(j * R + i); }); });
  }
};

template <class To, class From>
lang::Val<To> same_bits(const lang::Val<From>& x) {
  if constexpr (std::same_as<To, From>) {
    return x;
  } else {
    return lang::bitcast<To>(x);
  }
}

/// A Member every so many bytes of a buffer of `Stored`, which is a scalar or a `lang::Vec`.
template <class Member, class Stored, detail::Access Mode>
class TracedAosView {
  using Number = typename Flat<Member>::Number;
  using Word = detail::ElementOf<Stored>;
  static constexpr int lanes = detail::VectorTraits<Stored>::lanes;
  static constexpr int count = sizeof(Member) / sizeof(Number);
  static_assert(lanes != 0, "a view needs a buffer whose number of lanes is part of its type");
  static_assert(sizeof(Number) == sizeof(Word),
                "the member's scalars and the buffer's differ in size");

 public:
  using value_type = lang::Val<typename Loaded<Member>::type>;

  TracedAosView(const lang::Buffer<Stored, Mode>& buffer, std::size_t stride, std::size_t offset)
      : buffer_(buffer),
        stride_(stride / (lanes * sizeof(Word))),
        first_element_(offset / sizeof(Word) / lanes),
        first_lane_(static_cast<int>(offset / sizeof(Word) % lanes)) {
    if (stride % (lanes * sizeof(Word)) != 0 || offset % sizeof(Word) != 0) {
      throw Error(ErrorKind::compile,
                  "a view with a stride of " + std::to_string(stride) + " bytes and an offset of " +
                      std::to_string(offset) + " does not fit a buffer whose elements have " +
                      std::to_string(lanes * sizeof(Word)) + " bytes",
                  "use a buffer of scalars, and multiples of their size");
    }
  }

  value_type load(const lang::Val<u32>& i) const
    requires(Mode != detail::Access::write)
  {
    const lang::Val<u32> first = i * stride_ + first_element_;
    std::vector<lang::Val<Stored>> elements;
    for (int e = 0; e * lanes < first_lane_ + count; ++e) elements.push_back(buffer_[first + e]);
    return Flat<Member>::assemble([&](int k) {
      const auto& element = elements[static_cast<std::size_t>((first_lane_ + k) / lanes)];
      if constexpr (lanes == 1) {
        return same_bits<Number>(element);
      } else {
        return same_bits<Number>(element[(first_lane_ + k) % lanes]);
      }
    });
  }

  void store(const lang::Val<u32>& i, const value_type& value) const
    requires(Mode != detail::Access::read)
  {
    if (first_lane_ != 0 || count % lanes != 0) {
      throw Error(ErrorKind::compile,
                  "a view stores to only some lanes of a vector of " + std::to_string(lanes),
                  "store through a buffer of scalars");
    }
    const lang::Val<u32> first = i * stride_ + first_element_;
    for (int e = 0; e < count / lanes; ++e) {
      const auto words = make_vector<lanes>(
          [&](int k) { return same_bits<Word>(Flat<Member>::component(value, e * lanes + k)); });
      if constexpr (lanes == 1) {
        buffer_[first + e] = words.x;
      } else {
        buffer_[first + e] = lang::pack(words);
      }
    }
  }

 private:
  lang::Buffer<Stored, Mode> buffer_;
  std::size_t stride_;  // in the buffer's elements
  std::size_t first_element_;
  int first_lane_;
};

/// Vectors whose N components lie in N runs of scalars.
template <Number T, int N, detail::Access Mode>
class TracedSoaView {
 public:
  using value_type = lang::Val<BasicVec<T, N>>;

  struct Run {
    lang::Buffer<T, Mode> buffer;
    lang::Val<u32> start;
  };

  explicit TracedSoaView(std::vector<Run> runs) : runs_(std::move(runs)) {}

  value_type load(const lang::Val<u32>& i) const
    requires(Mode != detail::Access::write)
  {
    return make_vector<N>([&](int k) -> lang::Val<T> { return element(k, i); });
  }

  void store(const lang::Val<u32>& i, const value_type& value) const
    requires(Mode != detail::Access::read)
  {
    for (int k = 0; k < N; ++k) element(k, i) = value[k];
  }

 private:
  auto element(int k, const lang::Val<u32>& i) const {
    const Run& run = runs_[static_cast<std::size_t>(k)];
    return run.buffer[run.start + i];
  }

  std::vector<Run> runs_;
};

}  // namespace isotach::vec_detail

namespace isotach::lang {

/// A Member every `stride` bytes, the first at `offset`: `aos_view<vec3>(vertices, 32, 20)`.
template <class Member, class Stored, detail::Access Mode>
auto aos_view(const Buffer<Stored, Mode>& buffer, std::size_t stride = sizeof(Member),
              std::size_t offset = 0) {
  return vec_detail::TracedAosView<Member, Stored, Mode>(buffer, stride, offset);
}

/// One member of each of the host's structs: `aos_view(vertices, &Vertex::normal)`.
template <class Member, class Struct, class Stored, detail::Access Mode>
auto aos_view(const Buffer<Stored, Mode>& buffer, Member Struct::* member) {
  const Struct sample{};
  const auto offset =
      reinterpret_cast<const char*>(&(sample.*member)) - reinterpret_cast<const char*>(&sample);
  return lang::aos_view<Member>(buffer, sizeof(Struct), static_cast<std::size_t>(offset));
}

/// One buffer for each component: `soa_view(x, y, z)`.
template <Number T, detail::Access Mode, std::same_as<Buffer<T, Mode>>... Rest>
auto soa_view(const Buffer<T, Mode>& x, const Buffer<T, Mode>& y, const Rest&... rest) {
  return vec_detail::TracedSoaView<T, 2 + sizeof...(Rest), Mode>({{x, 0}, {y, 0}, {rest, 0}...});
}

/// N runs that start `pitch` scalars apart: `soa_view<3>(positions, count)`.
template <int N, Number T, detail::Access Mode>
auto soa_view(const Buffer<T, Mode>& buffer, const Val<u32>& pitch) {
  using View = vec_detail::TracedSoaView<T, N, Mode>;
  std::vector<typename View::Run> runs;
  for (int k = 0; k < N; ++k) runs.push_back({buffer, pitch * k});
  return View(std::move(runs));
}

}  // namespace isotach::lang
