#include "kernels/gemm/result_kernels.hpp"

#include <fmt/format.h>

#include <isotach/detail/trace.hpp>
#include <isotach/lang/macros.hpp>

#include "kernels/gemm/arguments.hpp"

namespace isotach::kernels {
namespace {

using namespace lang;

template <Real T>
void scale(const ScaleKernel& kernel) {
  const Val<u32> m = scalar_parameter<u32>("m");
  const Val<u32> n = scalar_parameter<u32>("n");
  const Val<T> beta = scalar_parameter<T>("beta");
  const MatrixArgument<T> c("c", kernel.type, 1, Access::read_write);
  describe(fmt::format(
      "C = {}. C is m x n and row-major.\nGroups: ceil(n / {}) x ceil(m / {}) x the batch size.",
      kernel.reads_c ? "beta C" : "0", ScaleKernel::columns, ScaleKernel::rows));
  group_size(ScaleKernel::columns, ScaleKernel::rows);
  LET(row) = group_y() * ScaleKernel::rows + thread_y();
  LET(column) = group_x() * ScaleKernel::columns + thread_x();
  IF (row < m && column < n) {
    LET(at) = c.offset + group_z() * c.batch_stride + row * c.leading_dimension + column;
    c[at] = kernel.reads_c ? beta * c[at] : splat(T{0}, 1);
  }
}

template <Real T>
void sum_slices(const SumKernel& kernel) {
  const Val<u32> m = scalar_parameter<u32>("m");
  const Val<u32> n = scalar_parameter<u32>("n");
  const Val<u32> slices = scalar_parameter<u32>("slices");
  const Val<T> alpha = scalar_parameter<T>("alpha");
  const Val<T> beta = scalar_parameter<T>("beta");
  const In<T> parts("parts");
  const MatrixArgument<T> c("c", kernel.type, 1, Access::read_write);
  describe(fmt::format(
      "C = alpha (the sum of the parts){}. C is m x n and row-major.\n"
      "The parts are packed, batch x slices x m x n. Groups: any number x 1 x the batch size.",
      kernel.reads_c ? " + beta C" : ""));
  const int width = kernel.elements_per_group();
  group_size(width, kernel.ways);

  const Shared<T> shares("shares", {kernel.ways, width});
  LET(elements) = m * n;
  FOR (first, group_x() * width, elements, group_count_x() * width) {
    LET(element) = first + thread_x();
    LET(start) = group_z() * slices * elements + min(element, elements - 1);
    VAR(sum) = T{0};
    FOR (slice, thread_y(), slices, kernel.ways) sum += parts[start + slice * elements];
    if (kernel.ways > 1) {
      shares(thread_y(), thread_x()) = sum;
      barrier();
      for (int way = 1; way < kernel.ways; ++way) sum += shares(way, thread_x());
      barrier();
    }
    IF (element < elements && thread_y() == 0) {
      LET(at) =
          c.offset + group_z() * c.batch_stride + element / n * c.leading_dimension + element % n;
      const Val<Vec<T>> product = splat(alpha * sum, 1);
      c[at] = kernel.reads_c ? fma(beta, c[at], product) : product;
    }
  }
}

}  // namespace

std::shared_ptr<const ir::Kernel> ScaleKernel::trace() const {
  return detail::record_kernel(
      "scale", [&] { with_real(sum_type_of(type), [&]<class T>(T) { scale<T>(*this); }); });
}

std::shared_ptr<const ir::Kernel> SumKernel::trace() const {
  return detail::record_kernel("sum_slices", [&] {
    with_real(sum_type_of(type), [&]<class T>(T) { sum_slices<T>(*this); });
  });
}

}  // namespace isotach::kernels
