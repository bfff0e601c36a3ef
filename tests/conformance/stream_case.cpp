#include "conformance/stream_case.hpp"

#include <algorithm>
#include <vector>

#include <fmt/ranges.h>

#include <isotach/stream.hpp>

#include "conformance/elements.hpp"
#include "kernels/stream/run.hpp"

namespace isotach::test {
namespace {

constexpr int scale = -3;

template <Real T>
std::vector<T> padded(const std::vector<T>& values, u64 offset, u64 guard) {
  std::vector<T> array(offset + values.size() + guard, poison<T>);
  std::ranges::copy(values, &array[offset]);
  return array;
}

template <Real T>
void compute_naively(StreamOp op, u64 size, const T* x, const T* y, T* out) {
  if (op == StreamOp::dot) *out = 0;
  for (u64 i = 0; i < size; ++i) {
    switch (op) {
      case StreamOp::copy: out[i] = x[i]; break;
      case StreamOp::mul: out[i] = scale * x[i]; break;
      case StreamOp::add: out[i] = x[i] + y[i]; break;
      case StreamOp::triad: out[i] = x[i] + scale * y[i]; break;
      case StreamOp::nstream: out[i] += x[i] + scale * y[i]; break;
      case StreamOp::dot: *out += x[i] * y[i]; break;
    }
  }
}

template <Real T>
void enqueue(const StreamCase& stream, const Array<T>& x, const Array<T>& y, const Array<T>& out) {
  if (!stream.config.empty() || !stream.variant.empty()) {
    return run_stream(stream.op, out.view(), x.view(), y.view(), scale,
                      {stream.variant, stream.config});
  }
  switch (stream.op) {
    case StreamOp::copy: return copy(x, out);
    case StreamOp::mul: return mul(scale, x, out);
    case StreamOp::add: return add(x, y, out);
    case StreamOp::triad: return triad(x, scale, y, out);
    case StreamOp::nstream: return nstream(x, scale, y, out);
    case StreamOp::dot: return dot(x, y, out);
  }
}

template <Real T>
testing::AssertionResult is_exact_in(const Device& device, const StreamCase& stream) {
  const auto [out_offset, x_offset, y_offset] = stream.offsets;
  const std::vector<T> x = small_integers<T>(stream.size, 1);
  const std::vector<T> y = small_integers<T>(stream.size, 2);
  std::vector<T> out = stream.op == StreamOp::nstream
                           ? small_integers<T>(stream.size, 3)
                           : std::vector(stream.op == StreamOp::dot ? 1 : stream.size, poison<T>);

  const Array<T> out_array = device.upload<T>(padded(out, out_offset, stream.guard));
  enqueue(stream, device.upload<T>(padded(x, x_offset, stream.guard)).slice(x_offset, x.size()),
          device.upload<T>(padded(y, y_offset, stream.guard)).slice(y_offset, y.size()),
          out_array.slice(out_offset, out.size()));

  compute_naively(stream.op, stream.size, x.data(), y.data(), out.data());
  return same_elements(out_array.to_host(), padded(out, out_offset, stream.guard)) << fmt::format(
             ", for {} of {} {} at offsets {} {}", traits_of(stream.op).name, stream.size,
             name_of(stream.type), fmt::join(stream.offsets, ", "), format_config(stream.config));
}

}  // namespace

testing::AssertionResult is_exact(const Device& device, const StreamCase& stream) {
  return with_real(stream.type, [&]<class T>(T) { return is_exact_in<T>(device, stream); });
}

}  // namespace isotach::test
