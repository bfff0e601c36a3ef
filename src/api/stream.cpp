#include <isotach/stream.hpp>

#include <isotach/device.hpp>

#include "kernels/stream/run.hpp"

namespace isotach {

template <Real T>
void copy(const Array<T>& x, const Array<T>& out) {
  run_stream(StreamOp::copy, out.view(), x.view(), x.view(), 1);
}

template <Real T>
void mul(std::type_identity_t<T> s, const Array<T>& x, const Array<T>& out) {
  run_stream(StreamOp::mul, out.view(), x.view(), x.view(), s);
}

template <Real T>
void add(const Array<T>& x, const Array<T>& y, const Array<T>& out) {
  run_stream(StreamOp::add, out.view(), x.view(), y.view(), 1);
}

template <Real T>
void triad(const Array<T>& x, std::type_identity_t<T> s, const Array<T>& y, const Array<T>& out) {
  run_stream(StreamOp::triad, out.view(), x.view(), y.view(), s);
}

template <Real T>
void nstream(const Array<T>& x, std::type_identity_t<T> s, const Array<T>& y, const Array<T>& out) {
  run_stream(StreamOp::nstream, out.view(), x.view(), y.view(), s);
}

template <Real T>
void dot(const Array<T>& x, const Array<T>& y, const Array<T>& out) {
  run_stream(StreamOp::dot, out.view(), x.view(), y.view(), 1);
}

template <Real T>
T dot(const Array<T>& x, const Array<T>& y) {
  const Array<T> sum = Device(x.view().buffer->context().shared_from_this()).zeros<T>({1});
  dot(x, y, sum);
  return sum.to_host().front();
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define ISOTACH_INSTANTIATE(T)                                                 \
  template void copy(const Array<T>&, const Array<T>&);                        \
  template void mul(T, const Array<T>&, const Array<T>&);                      \
  template void add(const Array<T>&, const Array<T>&, const Array<T>&);        \
  template void triad(const Array<T>&, T, const Array<T>&, const Array<T>&);   \
  template void nstream(const Array<T>&, T, const Array<T>&, const Array<T>&); \
  template void dot(const Array<T>&, const Array<T>&, const Array<T>&);        \
  template T dot(const Array<T>&, const Array<T>&);
// NOLINTEND(bugprone-macro-parentheses)

ISOTACH_INSTANTIATE(f32)
ISOTACH_INSTANTIATE(f64)

}  // namespace isotach
