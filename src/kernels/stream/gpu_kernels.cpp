#include "kernels/stream/gpu_kernels.hpp"

#include <algorithm>
#include <string>

#include <fmt/format.h>

#include <isotach/detail/trace.hpp>
#include <isotach/lang/macros.hpp>

namespace isotach::kernels {
namespace {

using namespace lang;

/// Two parameters of a kernel: a buffer of vectors, and where in it the array starts.
template <class Buffer>
class Vectors {
 public:
  Vectors(const std::string& name, int lanes)
      : buffer_(name), offset_(detail::declare<Val<u32>>(name + "_offset")) {
    buffer_.set_lanes(lanes);
  }

  auto operator[](const Val<u32>& index) const { return buffer_[offset_ + index]; }

 private:
  Buffer buffer_;
  Val<u32> offset_;
};

/// Groups are counted over two axes, since one ends at 65,535 on some devices.
Val<u32> group_index() { return let("group", group_y() * group_count_x() + group_x()); }

Val<u32> grid_stride(int vectors_per_group) {
  return let("stride", group_count_x() * group_count_y() * vectors_per_group);
}

void describe_launch(std::string_view what, int vectors_per_group, bool strides) {
  describe(
      fmt::format("{}, over n vectors. Offsets count a buffer's own elements.\n"
                  "Groups: {} ceil(n / {}), spread over x and y.",
                  what, strides ? "any number up to" : "at least", vectors_per_group));
}

// The five differ in which parameters they have, so this one function declares them as it goes.
template <Real T, class Output>
void elementwise(const ElementwiseKernel& kernel) {
  const StreamOpTraits& traits = traits_of(kernel.op);
  describe_launch(traits.formula, kernel.threads, kernel.strides);
  group_size(kernel.threads);
  const auto n = detail::declare<Val<u32>>("n");
  const Vectors<Output> out("out", kernel.lanes);
  const Vectors<In<Vec<T>>> x("x", kernel.lanes);
  const Vectors<In<Vec<T>>> y = traits.inputs == 2 ? Vectors<In<Vec<T>>>("y", kernel.lanes) : x;
  const Val<T> s = kernel.takes_scale() ? detail::declare<Val<T>>("s") : Val<T>(1);

  const auto compute = [&](const Val<u32>& i) {
    if (kernel.op == StreamOp::copy) out[i] = x[i];
    if (kernel.op == StreamOp::mul) out[i] = s * x[i];
    if (kernel.op == StreamOp::add) out[i] = x[i] + y[i];
    if (kernel.op == StreamOp::triad) out[i] = x[i] + s * y[i];
    if (kernel.op == StreamOp::nstream) out[i] += x[i] + s * y[i];
  };
  const Val<u32> first =
      let(kernel.strides ? "first" : "i", group_index() * kernel.threads + thread_x());
  if (kernel.strides) {
    FOR (i, first, n, grid_stride(kernel.threads)) compute(i);
  } else {
    IF (first < n) compute(first);
  }
}

template <Real T>
Val<T> sum_of_lanes(const Val<Vec<T>>& v) {
  if (v.lanes() == 4) return (v[0] + v[1]) + (v[2] + v[3]);
  return v.lanes() == 2 ? v[0] + v[1] : v[0];
}

// No atomics and no subgroups: the order of the additions is fixed, so every run gives the same
// bits, and the error grows with the logarithm of the length, and with the passes of a stride.
template <Real T>
void reduce(const ReduceKernel& kernel) {
  const int per_group = kernel.threads * kernel.loads;
  describe_launch(fmt::format("out[group] = that group's part of the sum of {}",
                              kernel.multiplies ? "x y" : "x"),
                  per_group, kernel.strides);
  describe("The parts are left for the caller to add up.");
  group_size(kernel.threads);
  // Left to itself CUDA aims at full occupancy, with registers for only two loads in flight.
  resident_groups(std::min(1024 / kernel.threads, 16));
  const auto n = detail::declare<Val<u32>>("n");
  const Vectors<Out<Vec<T>>> out("out", 1);
  const Vectors<In<Vec<T>>> x("x", kernel.lanes);
  const Vectors<In<Vec<T>>> y = kernel.multiplies ? Vectors<In<Vec<T>>>("y", kernel.lanes) : x;
  const Shared<T> sums("sums", {kernel.threads});

  const Val<u32> group = group_index();
  LET(start) = group * per_group;
  LET(first) = start + thread_x();
  VAR(sum) = splat(T{0}, kernel.lanes);
  const auto add = [&](const Val<u32>& i) {
    sum = kernel.multiplies ? fma(x[i], y[i], sum) : sum + x[i];
  };
  const auto add_piece = [&](const Val<u32>& piece, const Val<u32>& own) {
    IF (piece + per_group <= n) {
      comment("With no guard between them, these loads are all in flight at once.");
      for (int load = 0; load < kernel.loads; ++load) add(own + load * kernel.threads);
    }
    ELSE {
      FOR (i, own, n, kernel.threads) add(i);
    }
  };
  if (kernel.strides) {
    FOR (piece, start, n, grid_stride(per_group), Unroll::never)
      add_piece(piece, let("own", first + (piece - start)));
  } else {
    add_piece(start, first);
  }

  sums(thread_x()) = sum_of_lanes<T>(let("lanes", sum));
  for (int half = kernel.threads / 2; half > 0; half /= 2) {
    barrier();
    IF (thread_x() < half) sums(thread_x()) += sums(thread_x() + half);
  }
  IF (thread_x() == 0 && start < n) out[group] = splat(sums(0), 1);
}

}  // namespace

std::shared_ptr<const ir::Kernel> ElementwiseKernel::trace() const {
  return detail::record_kernel(traits_of(op).name, [&] {
    with_real(type, [&]<class T>(T) {
      op == StreamOp::nstream ? elementwise<T, InOut<Vec<T>>>(*this)
                              : elementwise<T, Out<Vec<T>>>(*this);
    });
  });
}

std::shared_ptr<const ir::Kernel> ReduceKernel::trace() const {
  return detail::record_kernel(multiplies ? "dot" : "sum",
                               [&] { with_real(type, [&]<class T>(T) { reduce<T>(*this); }); });
}

}  // namespace isotach::kernels
